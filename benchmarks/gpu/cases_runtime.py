"""Import, and the calls that programs make most often."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import cupy
import torch
from cuda import core
from harness import OURS, Case, Sample, Target, per_call
from peers import STREAM

import treebind_cuda as tc

PEERS = ("PyTorch", "CuPy", "cuda.core")


def import_milliseconds(module: str) -> float:
    script = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    return 1e3 * float(subprocess.check_output([sys.executable, "-c", script]))


def timed(statement: str, **names: object) -> Sample:
    return per_call(statement, names, 1000, tc.synchronize, "ns")


def follows_the_current_stream() -> bool:
    with tc.Stream() as other:
        inside = tc.current_stream() == other
    return inside and tc.current_stream() == STREAM


def cases() -> Iterator[Case]:
    modules = {OURS: "treebind_cuda", "CuPy": "cupy", "cuda.core": "cuda.core"}
    imports = {name: partial(import_milliseconds, module) for name, module in modules.items()}
    yield Case("Import", "ms", imports, tc.is_available, Target(("CuPy",), 0.1), rounds=5)

    device = core.Device()
    device.set_current()
    core_stream = device.create_stream(STREAM)

    getters = (tc.current_device, torch.cuda.current_device, cupy.cuda.runtime.getDevice, core.Device)
    contenders = {name: timed("get()", get=get) for name, get in zip((OURS, *PEERS), getters, strict=True)}
    yield Case("Current device", "ns", contenders, lambda: tc.current_device() == device.device_id, Target(PEERS, 1.1))

    contenders = {
        OURS: timed("get()", get=tc.current_stream),
        "PyTorch": timed("get()", get=torch.cuda.current_stream),
        "CuPy": timed("get()", get=cupy.cuda.get_current_stream),
    }
    yield Case("Current stream", "ns", contenders, follows_the_current_stream, Target(PEERS[:2], 1.1))

    event = tc.Event()

    def event_marks_work() -> bool:
        STREAM.sleep(0.1)
        event.record(STREAM)
        return not event.query()

    contenders = {
        OURS: timed("event.record(stream)", event=event, stream=STREAM),
        "PyTorch": timed("event.record(stream)", event=torch.cuda.Event(), stream=torch.cuda.current_stream()),
        "CuPy": timed(
            "event.record(stream)", event=cupy.cuda.Event(disable_timing=True), stream=cupy.cuda.get_current_stream()
        ),
        "cuda.core": timed("stream.record(event)", event=core_stream.record(), stream=core_stream),
    }
    yield Case("Event record", "ns", contenders, event_marks_work, Target(PEERS, 1.1))

    contenders = {
        OURS: timed("alloc(4096)", alloc=tc.alloc),
        "PyTorch": timed("empty(1024, device=device)", empty=torch.empty, device=torch.device("cuda")),
        "CuPy": timed("alloc(4096)", alloc=cupy.cuda.alloc),
        "cuda.core": timed("allocate(4096, stream=stream)", allocate=device.allocate, stream=core_stream),
    }
    before = tc.memory_allocated()
    yield Case(
        "Cached allocate and free", "ns", contenders, lambda: tc.memory_allocated() == before, Target(("CuPy",), 0.7)
    )
