"""The names of the classes that a library's headers show it to throw."""

import os
from collections.abc import Iterator, Set

from treebind.base.patterns import regex
from treebind.front.preprocess import Preprocessed, platform

_THROWN = regex(r"throws?(?<!\wthrow)(?<!\wthrows)\s+(?:::)?((?:\w+::)*\w*(?:Error|Exception))\b")


def thrown_names(source: Preprocessed, scopes: Set[str]) -> Iterator[str]:
    """In code or in a comment. Each is given as it could be qualified in the inputs' `scopes`."""
    folders = {os.path.dirname(path) for path in source.inputs}.difference(platform.system_include_dirs())
    own = (file for path, file in source.sources.items() if path in source.inputs or os.path.dirname(path) in folders)
    outer = {"::".join(scope.split("::")[:depth]) for scope in scopes for depth in range(scope.count("::") + 2)}
    for name in sorted({name for file in own for name in _THROWN.findall(file.text)}):
        yield from (f"{scope}::{name}".removeprefix("::") for scope in sorted(outer))
