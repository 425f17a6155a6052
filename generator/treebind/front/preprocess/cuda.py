"""What nvcc does before a file's first line, and what in a translation unit only nvcc can read."""

from collections.abc import Iterable

from treebind.base.cuda_toolkit import CUDA_SUFFIXES, cuda_include_dirs
from treebind.base.paths import is_below
from treebind.base.patterns import regex
from treebind.front.preprocess.output import Preprocessed
from treebind.front.preprocess.source import SourceFile

_RUNTIME = "#if __has_include(<cuda_runtime.h>)\n#include <cuda_runtime.h>\n#endif\n"
_NVCC = """
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)
"""
_LAUNCH = regex(r"(?<!operator)<<<[^;]*>>>\s*\(")
_DEVICE_LIBRARY = regex(r"\.cuh?$|/(thrust|cooperative_groups|cuda/std)\b|/(mma|cuda_pipeline|cuda_awbarrier)\.h$")


def cuda_prelude(inputs: Iterable[SourceFile], undefines: Iterable[str]) -> str:
    """`__CUDACC__` comes after the runtime's header, which would otherwise declare the whole device library."""
    inputs = list(inputs)
    if any(source.path.endswith(CUDA_SUFFIXES) for source in inputs):
        return _RUNTIME + _NVCC * ("__CUDACC__" not in undefines)
    return _RUNTIME * any("__global__" in source.code for source in inputs)


def launches_kernels(unit: Preprocessed) -> bool:
    return any("<<<" in chunk.source.code and _LAUNCH.search(chunk.text) for chunk in unit.chunks)


def files_for_nvcc(unit: Preprocessed) -> frozenset[str]:
    """What declarations cannot tell: they have no bodies, and are mostly those of the inputs."""
    toolkit = cuda_include_dirs()

    def holds(source: SourceFile) -> bool:
        if source.path in unit.inputs:
            return source.path.endswith(".cu") or any(word in source.code for word in ("<<<", "__CUDACC", "__NVCC__"))
        if _DEVICE_LIBRARY.search(source.path):
            return True
        is_marked = any(word in source.code for word in ("__global__", "__device__", "<<<"))
        return is_marked and source.path in unit.files and not any(is_below(source.path, top) for top in toolkit)

    return frozenset(source.path for source in unit.sources.values() if holds(source))
