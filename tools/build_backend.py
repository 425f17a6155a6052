"""scikit-build-core, which also asks for NVIDIA's compiler wheels where they are needed.

Run as a script, it prints the requirements of a build with `--no-build-isolation`.
"""

import os
import platform
import shutil
import sys

from scikit_build_core import build
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

ConfigSettings = dict[str, str | list[str]] | None


def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    return build.get_requires_for_build_wheel(config_settings) + _cuda_wheels(config_settings)


def get_requires_for_build_editable(config_settings: ConfigSettings = None) -> list[str]:
    return build.get_requires_for_build_editable(config_settings) + _cuda_wheels(config_settings)


def _cuda_wheels(config_settings: ConfigSettings) -> list[str]:
    pure = (config_settings or {}).get("wheel.cmake") == "false"
    unwanted = pure or _is_on("TREEBIND_GENERATOR_ONLY") or _is_on("TREEBIND_CUDA_HOST_ONLY")
    installed = os.environ.get("CUDACXX") or shutil.which("nvcc")
    published = sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64")
    return ["cuda-toolkit[nvcc,cccl]==13.0.*"] if published and not installed and not unwanted else []


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "on", "true", "yes")


if __name__ == "__main__":
    print(*get_requires_for_build_editable(), sep="\n")
