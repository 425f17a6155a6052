"""Puts the inputs together as one translation unit, with the built-in preprocessor."""

import os

from treebind.base.diagnostics import Diagnostic, Diagnostics, Location, TreebindError
from treebind.base.patterns import regex
from treebind.config.settings import ParseOptions
from treebind.front.preprocess import platform
from treebind.front.preprocess.cuda import cuda_prelude
from treebind.front.preprocess.directives import DirectiveReader
from treebind.front.preprocess.files import Files
from treebind.front.preprocess.order import reading_order
from treebind.front.preprocess.outline import Outline
from treebind.front.preprocess.output import Preprocessed
from treebind.front.preprocess.reach import Reach
from treebind.front.preprocess.source import SourceFile
from treebind.front.preprocess.tokens import IDENTIFIER
from treebind.front.preprocess.umbrellas import headers_under_umbrellas, note_neighbours

_GARBLED = regex("[\xc2\xc3\xce][\xa0-\xbf]|\xe2[\x80\u20ac].")
"""Accented letters, signs and punctuation of UTF-8, as Windows-1252 shows them."""
_PATH_LINE = regex(r"\n(?![/\\][/*])(?=[^\n]*[/\\])[\w .~:@+/\\-]+\.\w+[ \t]*(?=\n)")
_DEFINITION = regex(rf"{IDENTIFIER}(\([\w$\s,.]*\))?")


def read_unit(options: ParseOptions, diagnostics: Diagnostics) -> Preprocessed:
    files = Files(options)
    inputs = list(dict.fromkeys(map(files.read, options.inputs)))
    for source in inputs:
        _blank_path_line(source, diagnostics)
        _warn_of_garbled_text(source, diagnostics)
    outlines = {source: Outline(source) for source in inputs}
    order = reading_order(list(outlines.values()))
    late: set[SourceFile] = set()
    gathered: dict[SourceFile, Outline] = {}
    while True:
        found = Diagnostics()
        reader = DirectiveReader(files, outlines | gathered, found)
        reader.read(SourceFile("<command line>", predefinitions(options)))
        if prelude := cuda_prelude(inputs, options.undefines):
            reader.read(SourceFile("<nvcc>", prelude))
        roots = []
        for source in sorted(order, key=lambda source: source in late):
            if source not in reader.visited:
                roots.append(source)
                reader.read(source)
        if len(order) > 1 and not reader.refusing <= late:
            # A header that must not be included directly gets another chance, after those that may include it.
            late |= reader.refusing
        elif reader.stopped and options.preprocessor == "builtin":
            order = _without_stopped(order, reader.stopped, diagnostics)
        elif not gathered and (more := headers_under_umbrellas(inputs, reader)):
            gathered = {source: Outline(source) for source in more}
        else:
            break
    for item in found.items:
        diagnostics.add(item)
    if inputs and not gathered:
        note_neighbours(inputs, reader, diagnostics)
    return Preprocessed(
        inputs=tuple(source.path for source in (*inputs, *gathered)),
        gathered=frozenset(source.path for source in gathered),
        roots=tuple(source.path for source in roots),
        outlines=[*outlines.values(), *gathered.values()],
        # A gathered header may refuse to be included by itself, so it is no part.
        reach=Reach(tuple(source.path for source in roots), outlines.values(), reader),
        chunks=reader.chunks,
        macros=reader.macros,
        sources=files.sources,
        files=files.stamps,
        absent=files.absent,
        probed=files.probed,
        inactive=reader.inactive,
        missing_includes=tuple(reader.missing),
        diagnostics=diagnostics,
    )


def _without_stopped(
    order: list[SourceFile], stopped: dict[SourceFile, Diagnostic], diagnostics: Diagnostics
) -> list[SourceFile]:
    """A folder may hold headers for other platforms, which no source could include."""
    remaining = [source for source in order if source not in stopped]
    for source, stop in stopped.items():
        if not remaining:
            raise TreebindError(stop.code, stop.message, stop.location, stop.fix)
        message = f"{os.path.basename(source.path)} is left out, since it reaches {stop.message}"
        diagnostics.warn(stop.code, message, stop.location, "take it out of the inputs, or add the -D that it needs")
    return remaining


def _blank_path_line(source: SourceFile, diagnostics: Diagnostics) -> None:
    """Files copied out of a listing start with their path, which would run into the first declaration."""
    if match := _PATH_LINE.match(source.code):
        source.code = "\n" + source.code[match.end() :]
        message = f"the first line is a path, not C++, and is skipped: {os.path.basename(match[0].strip())}"
        diagnostics.warn("path-line", message, Location(source.path, 1), "remove the line")


def _warn_of_garbled_text(source: SourceFile, diagnostics: Diagnostics) -> None:
    if not source.text.isascii() and (match := _GARBLED.search(source.text)):
        message = f"`{match[0]}` looks like UTF-8 in a file that is not UTF-8 throughout, and is read as it shows here"
        location = Location(source.path, source.text.count("\n", 0, match.start()) + 1)
        diagnostics.warn("mixed-encoding", message, location, "save the whole file as UTF-8")


def predefinitions(options: ParseOptions) -> str:
    lines = [platform.predefined(options.std), *options.implied_macros]
    for definition in options.defines:
        name, has_value, value = definition.partition("=")
        if not _DEFINITION.fullmatch(name):
            message = f"-D{definition}: '{name}' is not a macro's name"
            raise TreebindError("bad-define", message, fix="write -DNAME or -DNAME=VALUE")
        lines.append(f"#define {name} {' '.join(value.splitlines()) if has_value else 1} \n")
    lines += (f"#undef {name}" for name in options.undefines)
    return "\n".join([*lines, *(f'#include "{name}"' for name in options.forced_includes)])
