"""The `info` command."""

import os
import platform
from ctypes import string_at
from importlib import metadata
from pathlib import Path

import treebind_cuda as tc
from treebind_cuda._timeline import size_text

_NEIGHBOURS = ("treebind", "numpy", "torch", "cupy-cuda13x", "cupy-cuda12x", "jax", "nvidia-cuda-nvrtc")


def _show(label: str, value: object) -> None:
    print(f"{label + ':':<16}{value}")


def _cuda_version(number: int, otherwise: str) -> str:
    return f"CUDA {number // 1000}.{number % 1000 // 10}" if number else otherwise


def _installed_neighbours() -> list[str]:
    return [f"{name} {found.version}" for name in _NEIGHBOURS for found in [*metadata.distributions(name=name)][:1]]


def _try_device(device: int) -> None:
    properties = tc.get_device_properties(device)
    kind = "growable" if properties.supports_virtual_memory else "only classic"
    _show(
        f"device {device}",
        f"{properties.name}, compute capability {properties.major}.{properties.minor}, "
        f"{size_text(tc.mem_get_info(device)[0])} free of {size_text(properties.total_memory)}, {kind} segments",
    )
    array = tc.empty(256, "uint8", device)
    array.fill(7)
    with tc.device(device):
        result = tc.empty(256, "uint8", pin_memory=True)
        result.copy_from(array)
        tc.synchronize()
    if string_at(result.data_ptr(), 256) != b"\7" * 256:
        raise RuntimeError(f"device {device} filled an array with wrong values")


def print_info() -> int:
    """Return the exit status: 0 if every device could fill an array, and 1 otherwise."""
    _show("package", Path(__file__).parent)
    _show("python", f"{platform.python_version()} on {platform.platform()}")
    _show("packages", ", ".join(_installed_neighbours()) or "none")
    _show("built with", " ".join([_cuda_version(tc.runtime_version(), "the host back end only"), *tc.get_arch_list()]))
    _show("driver", _cuda_version(tc.driver_version(), "none" if tc.runtime_version() else "not looked for"))
    for name, value in sorted(os.environ.items()):
        if name.startswith("TREEBIND_CUDA_") or name == "CUDA_VISIBLE_DEVICES":
            _show("environment", f"{name}={value}")
    try:
        _show("back end", tc.backend())
        for device in range(tc.device_count_ensure_non_zero()):
            _try_device(device)
    except (RuntimeError, ValueError) as error:
        _show("problem", error)
        return 1
    _show("self-test", "passed")
    return 0
