"""Which files a compilation read, and whether they are still the same."""

import os
from collections.abc import Iterable
from pathlib import Path

from treebind.base.files import read_if_present
from treebind.base.patterns import regex
from treebind.base.states import Status, status_of

Statuses = dict[str, Status | None]
_WORD = regex(r"(?:\\.|[^\s\\])+")
_ESCAPE = regex(r"\\([ #])|\$(\$)")


def outside_inputs(depfile: Path) -> list[str]:
    """The files that a compiler's Make rule lists, apart from those in the folder where it ran."""
    words = _WORD.findall(os.fsdecode(read_if_present(depfile) or b""))
    return [_ESCAPE.sub(r"\1\2", word) if "\\" in word or "$" in word else word for word in words if word[0] == "/"]


def status_at(path: str | Path) -> Status | None:
    try:
        return status_of(os.stat(path))
    except OSError:
        return None


def statuses(paths: Iterable[str]) -> Statuses:
    return {path: status_at(path) for path in paths}
