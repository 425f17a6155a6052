"""Graph replay."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cupy
import torch
from harness import OURS, Case, Sample, Target, per_call
from peers import CUPY_STREAM, STREAM, TORCH_STREAM, equal, twin_generators

import treebind_cuda as tc

CALLS = 200  # few enough that the launch queue never fills


def plain_replays(out: tc.Array) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder) / "plain.so", Path(__file__).with_name("plain.cu")
        subprocess.run(
            ["nvcc", "-O2", "-arch=native", "-shared", "-Xcompiler=-fPIC", source, "-o", library], check=True
        )
        time_replays = ctypes.CDLL(str(library)).time_replays
    time_replays.restype = ctypes.c_double
    return lambda: float(time_replays(ctypes.c_void_p(STREAM.handle), ctypes.c_void_p(out.data_ptr()), CALLS))


def our_graph(work: Callable[[], object], times: int = 1) -> tc.Graph:
    graph = tc.Graph()
    with tc.graph(graph, stream=STREAM):
        for _ in range(times):
            work()
    return graph


def torch_graph(work: Callable[[], object], generator: torch.Generator | None = None, times: int = 1) -> object:
    graph = torch.cuda.CUDAGraph()
    if generator is not None:
        graph.register_generator_state(generator)
    with torch.cuda.graph(graph, stream=TORCH_STREAM):
        for _ in range(times):
            work()
    return graph


def one_kernel() -> Case:
    kernel = tc.Kernel("__global__ void store_one(float* out) { out[threadIdx.x] = 1; }", "store_one")
    out, plain_out, tensor, in_cupy = tc.empty(1024), tc.empty(1024), torch.zeros(1024, device="cuda"), cupy.zeros(1024)
    out.fill(0)
    plain_out.fill(0)
    in_cupy.fill(1)  # compiles the kernel
    CUPY_STREAM.begin_capture()
    in_cupy.fill(1)
    cupy_graph = CUPY_STREAM.end_capture()
    replays = {
        OURS: ("graph.replay()", our_graph(lambda: kernel.launch([out], grid=1, block=1024))),
        "PyTorch": ("graph.replay()", torch_graph(lambda: tensor.fill_(1))),
        "CuPy": ("graph.launch()", cupy_graph),
    }
    contenders = {
        name: per_call(call, {"graph": g}, CALLS, tc.synchronize, "µs") for name, (call, g) in replays.items()
    }
    return Case(
        "Replay of one kernel, host time",
        "µs",
        contenders | {"C++": plain_replays(plain_out)},
        lambda: equal(out, tensor) and equal(plain_out, tensor),
        Target(("C++",), 1.2),
    )


def random_kernels(name: str, statement: str, times: int, target: Target | None = None) -> Case:
    (generator, torch_generator), out, tensor = twin_generators(), tc.empty(1024), torch.empty(1024, device="cuda")
    graphs = {
        OURS: our_graph(lambda: generator.uniform(out), times),
        "PyTorch": torch_graph(lambda: tensor.uniform_(generator=torch_generator), torch_generator, times),
    }
    contenders = {
        name: per_call(statement, {"graph": graph, "wait": STREAM.synchronize}, CALLS // 2, tc.synchronize, "µs")
        for name, graph in graphs.items()
    }
    return Case(name, "µs", contenders, lambda: equal(out, tensor), target)


def cases() -> Iterator[Case]:
    yield one_kernel()
    yield random_kernels("Replay of one random kernel, host time", "graph.replay()", 1, Target(("PyTorch",), 0.2))
    yield random_kernels("Replay of one random kernel, with a wait", "graph.replay(); wait()", 1)
    yield random_kernels("Replay of 100 random kernels, with a wait", "graph.replay(); wait()", 100)
