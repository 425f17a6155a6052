"""Whether a library's own code uses Python, and so counts on having the GIL."""

import os
from collections.abc import Iterable
from contextlib import suppress

from treebind.base.diagnostics import TreebindError
from treebind.base.patterns import regex
from treebind.front.preprocess.files import Files

_HEADERS = ("Python.h", "pybind11.h")
_INCLUDE = regex(r'#\s*include\s*[<"](?:[\w./]*/)?(?:Python\.h|pybind11/|torch/(?:extension|python)\.h)')


def has_python_header(paths: Iterable[str]) -> bool:
    return any(os.path.basename(path) in _HEADERS for path in paths)


def includes_python(files: Files, path: str) -> bool:
    # The compiler says better what is wrong with a source.
    with suppress(TreebindError):
        return bool(_INCLUDE.search(files.read(path).code))
    return False
