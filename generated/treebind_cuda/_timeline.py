"""Reads a memory snapshot into one timeline for each device. Time is counted in steps of the history."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

_RESERVING = {"segment_alloc": 1, "segment_map": 1, "segment_free": -1, "segment_unmap": -1}
_USING = {"alloc": 1, "free_completed": -1}


class SnapshotError(Exception):
    """The file is not a snapshot, or has nothing to show."""


@dataclass
class Lifetime:
    address: int
    size: int
    start: int
    end: int
    stack: list[str]


@dataclass
class Timeline:
    device: int
    lifetimes: list[Lifetime]
    in_use: list[int]
    """Requested bytes before the first step, and after each."""
    reserved: list[int]
    failures: list[tuple[int, int]] = field(default_factory=list)
    """The step and size of each allocation that did not fit."""


class _PlainData(pickle.Unpickler):
    """A snapshot holds no objects, so loading one never needs to run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it refers to {module}.{name}")


def size_text(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def _stack(record: dict[str, Any]) -> list[str]:
    return [f"{frame['filename']}:{frame['line']} in {frame['name']}" for frame in record.get("frames", ())]


def _levels(trace: list[dict[str, Any]], signs: dict[str, int], final: int) -> list[int]:
    """Work back from the end, since the history may have begun at any level."""
    levels = [final]
    for entry in reversed(trace):
        levels.append(levels[-1] - signs.get(entry["action"], 0) * int(entry["size"]))
    return levels[::-1]


def _timeline(device: int, trace: list[dict[str, Any]], segments: list[dict[str, Any]]) -> Timeline:
    end = len(trace) + 1
    lifetimes: list[Lifetime] = []
    live: dict[int, Lifetime] = {}
    for step, entry in enumerate(trace, 1):
        if entry["action"] == "alloc":
            lifetimes.append(Lifetime(int(entry["addr"]), int(entry["size"]), step, end, _stack(entry)))
            live[entry["addr"]] = lifetimes[-1]
        elif entry["action"] == "free_completed" and entry["addr"] in live:
            live.pop(entry["addr"]).end = step
        elif entry["action"] == "free_completed":
            lifetimes.append(Lifetime(int(entry["addr"]), int(entry["size"]), 0, step, []))
    blocks = [block for segment in segments for block in segment["blocks"] if block["state"] != "inactive"]
    older = [block for block in blocks if block["address"] not in live]
    lifetimes += [
        Lifetime(int(block["address"]), int(block["requested_size"]), 0, end, _stack(block)) for block in older
    ]
    return Timeline(
        device,
        lifetimes,
        _levels(trace, _USING, sum(block["requested_size"] for block in blocks)),
        _levels(trace, _RESERVING, sum(segment["total_size"] for segment in segments)),
        [(step, entry["size"]) for step, entry in enumerate(trace, 1) if entry["action"] == "oom"],
    )


def read_timelines(path: Path) -> list[Timeline]:
    with path.open("rb") as file:
        try:
            snapshot = _PlainData(file).load()
            timelines = [
                _timeline(device, trace, [segment for segment in snapshot["segments"] if segment["device"] == device])
                for device, trace in enumerate(snapshot["device_traces"])
            ]
        except Exception as error:  # unpickling arbitrary bytes can raise anything
            raise SnapshotError(f"{path} is not a memory snapshot ({type(error).__name__}: {error})") from error
    if used := [timeline for timeline in timelines if timeline.lifetimes or timeline.failures]:
        return used
    raise SnapshotError(f"{path} holds no allocations: call record_memory_history() before making them")
