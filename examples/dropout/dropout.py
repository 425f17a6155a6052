"""Runs dropout.cu inside a graph, with a new mask at each replay. Needs a GPU and NVRTC."""

import math
from pathlib import Path

import numpy as np
import numpy.typing as npt

import treebind_cuda as tc

DROP, COUNT, BLOCK = 0.25, 100_001, 256


def run(graphed: bool, steps: int = 3) -> npt.NDArray[np.float32]:
    """Returns one row of output for each step."""
    kernel = tc.Kernel(Path(__file__).with_name("dropout.cu").read_text(), "dropout")
    generator = tc.Generator(7)
    ones, out = tc.empty((COUNT,)), tc.empty((COUNT,))
    ones.fill(1)

    def step() -> None:
        state = generator.philox_state(4)
        kernel.launch([out, ones, COUNT, DROP, state], grid=math.ceil(COUNT / (4 * BLOCK)), block=BLOCK)

    graph = tc.Graph()
    if graphed:
        with tc.graph(graph):
            step()

    rows = np.empty((steps, COUNT), np.float32)
    for row in rows:
        (graph.replay if graphed else step)()
        row[:] = out.numpy()
    return rows


if __name__ == "__main__":
    replayed = run(graphed=True)
    print(replayed[:, :8])
    print("the same as without a graph:", np.array_equal(replayed, run(graphed=False)))
