"""Where things are on this machine. The start-up path imports this, so it stays light."""

import os
import sys

CUDA_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "PATH")
"""The environment variables that `cuda_home` reads."""
CUDA_SUFFIXES = (".cu", ".cuh")


def cache_folder() -> str:
    if folder := os.environ.get("TREEBIND_CACHE_DIR"):
        return os.path.abspath(folder)
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(default), "treebind")


def package_folder(name: str) -> str | None:
    """The folder of an installed Python package, found without importing it or its parents."""
    from importlib.util import find_spec

    top, *below = name.split(".")
    spec = find_spec(top) if top.isidentifier() else None
    folders = (os.path.join(root, *below) for root in (spec and spec.submodule_search_locations) or ())
    return next(filter(os.path.isdir, folders), None)


def cuda_home() -> str | None:
    """The CUDA toolkit: the one that the environment names, nvcc's, the system's, or NVIDIA's wheels."""
    named = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH")]
    programs = filter(os.path.isfile, (os.path.join(folder, "nvcc") for folder in os.get_exec_path()))
    beside_nvcc = [os.path.dirname(os.path.dirname(os.path.realpath(program))) for program in programs]
    wheels = [os.path.join(folder, "nvidia", "cu13") for folder in sys.path if folder]
    for home in (*named, *beside_nvcc, "/usr/local/cuda", *wheels):
        if home and os.path.isfile(os.path.join(home, "include", "cuda_runtime.h")):
            return os.path.abspath(home)
    return None


def cuda_include_dirs() -> tuple[str, ...]:
    home = cuda_home()
    if home is None:
        return ()
    return tuple(filter(os.path.isdir, (os.path.join(home, "include"), os.path.join(home, "include", "cccl"))))


def is_below(path: str, folder: str) -> bool:
    """Whether one normalised absolute path lies inside another."""
    return path.startswith(folder.rstrip(os.sep) + os.sep)


def short_path(path: str, folder: str | None = None) -> str:
    """The path from `folder`, the current one by default, if it is inside it."""
    folder = folder or os.getcwd()
    return os.path.relpath(path, folder) if path == folder or is_below(path, folder) else path
