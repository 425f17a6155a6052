"""The host back end. A process has one back end, so each case runs in a child. Needs no GPU."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import OURS, Case, Target

import treebind_cuda as tc

COUNT, ROUNDS = 2**24, 11


def gigabytes_per_second(fill: Callable[[], object]) -> float:
    start = time.perf_counter()
    fill()
    tc.synchronize()
    return 4 * COUNT / (time.perf_counter() - start) / 1e9


def sample_in_this_process(cores: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    out, numpy_out = tc.empty(COUNT), np.empty(COUNT, np.float32)
    fills: dict[str, Callable[[], object]] = {
        OURS: partial(tc.Generator(1).uniform, out),
        "NumPy": lambda: np.random.Generator(np.random.Philox(1)).random(dtype=np.float32, out=numpy_out),
    }
    rounds = [{name: gigabytes_per_second(fill) for name, fill in fills.items()} for _ in range(1 + ROUNDS)]
    correct = all(abs(values.mean() - 0.5) < 1e-3 for values in (out.numpy(), numpy_out))
    print(json.dumps({"rounds": rounds, "correct": correct}))


def case(name: str, cores: int, target: Target | None) -> Case:
    environment = os.environ | {"TREEBIND_CUDA_BACKEND": "host"}
    report = json.loads(subprocess.check_output([sys.executable, __file__, str(cores)], env=environment))
    contenders = {name: iter([row[name] for row in report["rounds"]]).__next__ for name in (OURS, "NumPy")}
    return Case(name, "GB/s", contenders, lambda: bool(report["correct"]), target, ROUNDS)


def cases() -> Iterator[Case]:
    cores = len(os.sched_getaffinity(0))
    yield case("Host uniform fill, one core", 1, Target(("NumPy",), 1))
    yield case(f"Host uniform fill, {cores} cores", cores, None)


if __name__ == "__main__":
    sample_in_this_process(int(sys.argv[1]))
