"""The C++ runtime's files, which are copied beside the generated sources, and how they depend on each other."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from treebind.base.bundled import PACKAGE_FOLDER, bundled_text

HEADERS, SOURCES = "cpp/treebind", "cpp/treebind/src"
_PARTS = {
    "closure": ("closures.h",),
    "cuda": ("launch_arrays.h", "cuda_variables.h"),
    "tensor": ("tensor_types.h", "cuda_stream.h", "cuda_variables.h"),
}
"""Each with the headers that call for it, and before those that it needs. Its sources' names start with its own."""
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)', re.MULTILINE)


class Runtime:
    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = files
        """By path below the output folder."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256("\0".join((*self.files, *self.files.values())).encode()).hexdigest()[:16]

    def sources(self, part: str = "") -> list[str]:
        """Those of an optional part, or else those that every module needs."""
        return [name for name in self.files if name.endswith(".cpp") and _part_of(name) == part]

    def parts_for(self, includes: Iterable[str]) -> tuple[str, ...]:
        """The optional parts that define what these headers declare."""
        own = {f"cpp/{name}" for name in includes} & self.files.keys()
        reached = {posixpath.basename(path) for start in own for path in self.reached_from(start)}
        return tuple(part for part, headers in _PARTS.items() if reached.intersection(headers))

    def reached_from(self, start: str) -> tuple[str, ...]:
        """This file, and those of the runtime that it may include."""
        found = [start]
        for name in found:
            for included in self._includes[name]:
                places = (posixpath.normpath(f"{folder}/{included}") for folder in (posixpath.dirname(name), "cpp"))
                path = next((place for place in places if place in self.files), None)
                found += [path] if path and path not in found else []
        return tuple(found)

    def includes_pybind11(self, name: str) -> bool:
        return any(each.startswith("pybind11/") for path in self.reached_from(name) for each in self._includes[path])

    @cached_property
    def _includes(self) -> dict[str, list[str]]:
        return {name: _INCLUDE.findall(text) for name, text in self.files.items()}


def _part_of(source: str) -> str:
    prefix = posixpath.basename(source).partition("_")[0]
    return prefix if prefix in _PARTS else ""


@cache
def bundled_runtime() -> Runtime:
    found = {
        f"{place}/{name}": bundled_text(f"{folder}/{name}")
        for place, folder in ((HEADERS, "runtime/include/treebind"), (SOURCES, "runtime/src"))
        for name in os.listdir(os.path.join(PACKAGE_FOLDER, folder))
        if name.endswith((".h", ".cuh", ".cpp", ".ipp")) and not name.startswith(".")
    }
    return Runtime(dict(sorted(found.items())))
