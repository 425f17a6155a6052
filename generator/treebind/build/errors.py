"""Reads a compiler's output."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from treebind.base.diagnostics import Location
from treebind.base.patterns import regex

_GCC_PLACE = r"(?P<file>[^\s:][^:]*):(?P<line>\d+):(?:(?P<column>\d+):)?"
_ERROR = regex(rf"{_GCC_PLACE} (?:(?:fatal )?error|sorry, unimplemented): (?P<message>.*)")
_NVCC_ERROR = regex(r"(?P<file>\S.*?)\((?P<line>\d+)\)(?P<column>): (?:catastrophic )?error[^:]*: (?P<message>.*)")
_NEW_CONTEXT = regex(r"(\S.*: )?(In (?!file included)|At global scope)|FAILED: ")
_CONTEXT_BEFORE = regex(r"(cpp/[^:]+):(\d+):(?:\d+:)? +(?:recursively )?(?:required|in '?constexpr)")
_CONTEXT_AFTER = regex(r"(cpp/[^:]+):(\d+):\d+: note: (?:in expansion of macro|.*(?:requested|required|needed) here)")
_NVCC_CONTEXT_AFTER = regex(r"at line (?P<line>\d+) of (?P<file>cpp/\S+)")
_LONGEST_MESSAGE = 300


class CompilerMessage(Struct, frozen=True):
    message: str
    location: Location
    places: list[tuple[str, int]]
    """Its own file and line as the compiler spells them, and those in generated sources that led to it."""


def read_errors(output: str, folder: Path) -> Iterator[CompilerMessage]:
    for match, places in _errors_with_context(output):
        location = Location(str(folder / match["file"]), int(match["line"]), int(match["column"] or 0))
        yield CompilerMessage(_shortened(match["message"]), location, places)


def last_words(output: str) -> str:
    """The lines that say why a tool failed, when they name no place in a source."""
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith(("ninja: build", "FAILED"))]
    causes = [line for line in lines if " -o " not in line and not line.startswith("collect2")]
    return "\n  ".join(map(_shortened, causes[-4:])) or "it printed nothing"


def _errors_with_context(output: str) -> Iterator[tuple[re.Match[str], list[tuple[str, int]]]]:
    """GCC says what it was instantiating before an error, once for several errors; Clang and nvcc say it after."""
    found: list[tuple[re.Match[str], list[tuple[str, int]]]] = []
    context: list[tuple[str, int]] = []
    for line in output.splitlines():
        if match := _ERROR.match(line) or _NVCC_ERROR.match(line):
            found.append((match, [(match["file"], int(match["line"])), *context]))
        elif match := _CONTEXT_BEFORE.match(line):
            context.append((match[1], int(match[2])))
        elif _NEW_CONTEXT.match(line):
            context = []
        elif found and (match := _CONTEXT_AFTER.match(line)):
            found[-1][1].append((match[1], int(match[2])))
        elif found and (match := _NVCC_CONTEXT_AFTER.search(line)):
            found[-1][1].append((match["file"], int(match["line"])))
    return iter(found)


def _shortened(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else message[:_LONGEST_MESSAGE] + "..."
