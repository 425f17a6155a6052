"""Decides whether a module needs the CUDA toolkit."""

import os
from collections.abc import Iterable

_RUNTIME_HEADERS = frozenset(("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "driver_types.h", "vector_types.h"))


def needs_cuda(paths: Iterable[str]) -> bool:
    """Whether any of these headers and sources is CUDA code, or one of the toolkit's."""
    return any(path.endswith((".cu", ".cuh")) or os.path.basename(path) in _RUNTIME_HEADERS for path in paths)
