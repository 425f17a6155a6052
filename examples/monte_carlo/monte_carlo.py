"""Prices a call option by Monte Carlo, on a GPU or on the host back end.

One graph draws the weekly returns of a batch of price paths and copies them to the host. Each replay draws a new
batch, and gives the very numbers that the same calls give without a graph.
"""

import math

import numpy as np

import treebind_cuda as tc

SPOT, STRIKE, RATE, VOLATILITY, WEEKS = 100.0, 105.0, 0.03, 0.2, 52


def exact_price() -> float:
    """Black and Scholes's price for one year."""
    upper = (math.log(SPOT / STRIKE) + RATE) / VOLATILITY + VOLATILITY / 2
    gain, cost = (math.erfc(-bound / math.sqrt(2)) / 2 for bound in (upper, upper - VOLATILITY))
    return SPOT * gain - STRIKE * math.exp(-RATE) * cost


def simulate(batches: int = 32, paths: int = 16384, graphed: bool = True) -> tuple[float, float]:
    """Returns the estimated price and its standard error."""
    generator = tc.Generator(2024)
    on_host = tc.empty((WEEKS, paths), pin_memory=True)

    def draw_batch() -> None:
        returns = tc.empty((WEEKS, paths))
        generator.normal(returns, mean=(RATE - VOLATILITY**2 / 2) / WEEKS, std=VOLATILITY / math.sqrt(WEEKS))
        on_host.copy_from(returns)

    graph = tc.Graph()
    if graphed:
        with tc.graph(graph):
            draw_batch()

    payoffs = np.empty((batches, paths))
    for batch in payoffs:
        (graph.replay if graphed else draw_batch)()
        final_prices = SPOT * np.exp(on_host.numpy().sum(axis=0))
        batch[:] = math.exp(-RATE) * np.maximum(final_prices - STRIKE, 0)
    return float(payoffs.mean()), float(payoffs.std() / math.sqrt(payoffs.size))


if __name__ == "__main__":
    price, error = simulate()
    print(f"{tc.backend()}: {price:.3f} +- {error:.3f} (exact: {exact_price():.3f})")
