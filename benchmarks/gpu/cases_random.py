"""Random draws on the GPU."""

import ctypes
from collections.abc import Callable, Iterator

import cupy
import torch
from cuda.pathfinder import load_nvidia_dynamic_lib
from harness import OURS, Case, Sample, Target, per_call
from peers import STREAM, equal, twin_generators

import treebind_cuda as tc

COUNT = 2**28
CURAND_PHILOX = 161


class Curand:
    """cuRAND's Philox generator, through its host interface."""

    def __init__(self) -> None:
        self.library, self.generator = ctypes.CDLL(load_nvidia_dynamic_lib("curand").abs_path), ctypes.c_void_p()
        self.call("curandCreateGenerator", ctypes.byref(self.generator), CURAND_PHILOX)
        self.call("curandSetStream", self.generator, ctypes.c_void_p(STREAM.handle))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")

    def fill(self, name: str, out: tc.Array, *parameters: float) -> None:
        floats = map(ctypes.c_float, parameters)
        self.call(name, self.generator, ctypes.c_void_p(out.data_ptr()), ctypes.c_size_t(out.size), *floats)


def bandwidth(fill: Callable[[], object], calls: int = 5) -> Sample:
    start, end = tc.Event(enable_timing=True), tc.Event(enable_timing=True)

    def sample() -> float:
        fill()  # keeps the device busy while the timed calls are queued
        start.record()
        for _ in range(calls):
            fill()
        end.record()
        end.synchronize()
        return calls * 4 * COUNT / start.elapsed_time(end) / 1e6

    return sample


def small_launch() -> Case:
    (generator, torch_generator), out, tensor = twin_generators(), tc.empty(1024), torch.empty(1024, device="cuda")
    calls = {
        OURS: ("generator.uniform(out)", generator, out),
        "PyTorch": ("out.uniform_(generator=generator)", torch_generator, tensor),
        "CuPy": ("generator.random(dtype='f', out=out)", cupy.random.default_rng(), cupy.empty(1024, "f")),
    }
    contenders = {
        name: per_call(statement, {"generator": source, "out": array}, 200, tc.synchronize, "µs")
        for name, (statement, source, array) in calls.items()
    }
    return Case("Small random launch", "µs", contenders, lambda: equal(out, tensor), Target(("PyTorch",), 0.6))


def cases() -> Iterator[Case]:
    yield small_launch()
    (generator, torch_generator), curand = twin_generators(), Curand()
    out, scratch, tensor = tc.empty(COUNT), tc.empty(COUNT), torch.empty(COUNT, device="cuda")
    contenders = {
        OURS: bandwidth(lambda: generator.uniform(out)),
        "PyTorch": bandwidth(lambda: tensor.uniform_(generator=torch_generator)),
        "cuRAND": bandwidth(lambda: curand.fill("curandGenerateUniform", scratch)),
        "cudaMemset": bandwidth(lambda: cupy.cuda.runtime.memsetAsync(scratch.data_ptr(), 1, 4 * COUNT, STREAM.handle)),
    }
    yield Case(
        "Uniform fill, 2^28 float32", "GB/s", contenders, lambda: equal(out, tensor), Target(("cudaMemset",), 0.97)
    )
    contenders = {
        OURS: bandwidth(lambda: generator.normal(out)),
        "PyTorch": bandwidth(lambda: tensor.normal_(generator=torch_generator)),
        "cuRAND": bandwidth(lambda: curand.fill("curandGenerateNormal", scratch, 0, 1)),
    }
    yield Case("Normal fill, 2^28 float32", "GB/s", contenders, lambda: equal(out, tensor), Target(("cuRAND",), 1.1))
