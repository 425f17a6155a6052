"""Times contenders in turns, and compares ours with a target."""

import statistics
import timeit
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

OURS = "treebind_cuda"
Sample = Callable[[], float]


@dataclass(frozen=True)
class Target:
    """Ours divided by the best of `peers` is at most `ratio` for a time, and at least `ratio` for a bandwidth."""

    peers: tuple[str, ...]
    ratio: float


@dataclass(frozen=True)
class Case:
    name: str
    unit: str
    contenders: Mapping[str, Sample]
    check: Callable[[], bool] = field(repr=False)
    """Whether the timed work gives the right result."""
    target: Target | None = None
    rounds: int = 31


@dataclass(frozen=True)
class Figure:
    median: float
    spread: float
    """The interquartile range, as a share of the median."""


@dataclass(frozen=True)
class Result:
    name: str
    unit: str
    figures: dict[str, Figure]
    correct: bool
    target: str = ""
    ratio: float | None = None
    met: bool | None = None


def per_call(
    statement: str, names: Mapping[str, object], calls: int, settle: Callable[[], object], unit: str
) -> Sample:
    """The host's time for one execution of `statement`. `settle` runs untimed before each batch."""
    timer = timeit.Timer(statement, globals=dict(names))

    def sample() -> float:
        settle()
        return timer.timeit(calls) / calls * {"ns": 1e9, "µs": 1e6}[unit]

    return sample


def summarise(values: list[float]) -> Figure:
    lower, median, upper = statistics.quantiles(values, n=4)
    return Figure(median, (upper - lower) / median)


def measure(case: Case) -> Result:
    samples: dict[str, list[float]] = {name: [] for name in case.contenders}
    for _ in range(1 + case.rounds):  # in turns, so that drift falls on all alike
        for name, sample in case.contenders.items():
            samples[name].append(sample())
    figures = {name: summarise(values[1:]) for name, values in samples.items()}  # the first round warms up
    correct = bool(case.check())
    if case.target is None:
        return Result(case.name, case.unit, figures, correct)
    is_rate = case.unit.endswith("/s")
    best = (max if is_rate else min)(case.target.peers, key=lambda name: figures[name].median)
    ratio = figures[OURS].median / figures[best].median
    met = ratio >= case.target.ratio if is_rate else ratio <= case.target.ratio
    return Result(
        case.name, case.unit, figures, correct, f"{'≥' if is_rate else '≤'} {case.target.ratio} of {best}", ratio, met
    )


def table_row(result: Result) -> str:
    def shown(figure: Figure) -> str:
        return f"{figure.median:.{0 if figure.median >= 100 else 2}f} ±{figure.spread:.0%}"

    peers = ", ".join(f"{name} {shown(figure)}" for name, figure in result.figures.items() if name != OURS)
    ratio = "" if result.ratio is None else f"{result.ratio:.3f}{'' if result.met else ' (missed)'}"
    verdict = ratio if result.correct else "WRONG RESULT"
    return f"| {result.name}, {result.unit} | {shown(result.figures[OURS])} | {peers} | {result.target} | {verdict} |"
