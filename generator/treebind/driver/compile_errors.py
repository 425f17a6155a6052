"""Traces each error in generated code back to the declaration that it binds."""

from bisect import bisect_right
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from treebind.base.diagnostics import Diagnostic, Location
from treebind.base.patterns import regex
from treebind.build.errors import read_errors
from treebind.surface.items import Origin

_ONLY_C = regex(
    r"use of parameter outside function body|primary-expression before .(?:static|\.. token)|static array size"
    r"|designator|designated initializer|_Generic|_Atomic|jump to (?:case )?label|cannot jump from"
)
_HIDE_FROM_CPP = (
    "this is C that a C++ compiler refuses: put it under `#ifndef __cplusplus`, or bind a header of your own that\n"
    "declares only what you need; Clang (CXX=clang++) takes more of C than GCC does"
)


class CompileError(Struct, frozen=True):
    message: str
    location: Location
    origin: Origin | None

    def diagnostic(self) -> Diagnostic:
        if self.origin is None:
            missing_header = "No such file" in self.message or "file not found" in self.message
            fix = "add the folder that holds it with -I" if missing_header else ""
            fix = _HIDE_FROM_CPP if _ONLY_C.search(self.message) else fix
            return Diagnostic("error", "compile-error", self.message, self.location, fix)
        message = f"the binding of {self.origin.name} does not compile: {self.message}"
        fix = f'pass --keep-going, or leave it out:\n[[rule]]\nmatch = "{self.origin.name}"\nexclude = true'
        return Diagnostic("error", "compile-error", message, self.origin.location, fix)


def trace_errors(
    output: str, folder: Path, files: Mapping[str, str], origins: Mapping[str, list[tuple[int, Origin]]]
) -> list[CompileError]:
    """The first error of each declaration, and every error that belongs to none."""

    def origin_at(file: str, line: int) -> Origin | None:
        statements = origins.get(file, [])
        index = bisect_right(statements, line, key=lambda statement: statement[0]) - 1
        if index < 0:
            return None
        first, origin = statements[index]
        return origin if all(text.strip() for text in files[file].split("\n")[first - 1 : line]) else None

    errors: dict[Origin | Location, CompileError] = {}
    for error in read_errors(output, folder):
        origin = next(filter(None, (origin_at(*place) for place in error.places)), None)
        errors.setdefault(origin or error.location, CompileError(error.message, error.location, origin))
    return list(errors.values())
