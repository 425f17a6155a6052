"""Reads a library's own source files, each as a translation unit, as far as declarations with unparsed bodies.

A header with a guard is parsed once for all of them, and the system's headers are not parsed at all.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from treebind.base import states
from treebind.base.diagnostics import Diagnostic, Diagnostics, Location, TreebindError
from treebind.base.memo import ForgottenError, recall
from treebind.base.paths import is_below, short_path
from treebind.base.patterns import regex
from treebind.base.states import FileStamp
from treebind.base.structs import replace
from treebind.config.settings import ParseOptions
from treebind.front.parse.splitter import parse_text
from treebind.front.parse.syntax import FunctionSyntax, Notice, Parsed, Unread
from treebind.front.preprocess import Chunk, Preprocessed, platform
from treebind.front.preprocess.cuda import cuda_prelude
from treebind.front.preprocess.directives import DirectiveReader
from treebind.front.preprocess.files import Files
from treebind.front.preprocess.outline import Outline
from treebind.front.preprocess.reach import Reach
from treebind.front.preprocess.source import SourceFile
from treebind.front.preprocess.unit import predefinitions

MOST_BYTES = 16 * 2**20
_CPP_ONLY_KEYWORDS = (
    *("new", "delete", "this", "class", "template", "typename", "namespace", "using", "operator", "friend"),
    *("public", "protected", "private", "virtual", "explicit", "export", "mutable", "try", "catch", "throw"),
)
_AS_C = "\n".join(
    [
        "#undef __cplusplus",
        "#define __STDC_VERSION__ 201710L",
        "#define restrict",
        *(f"#define {word} {word}_" for word in _CPP_ONLY_KEYWORDS),
    ]
)
_OLD_STYLE = regex(r"(?<=\w)[ \t]*\(\s*(\w++(?:\s*,\s*\w++)*+)\s*\)((?:\s*+[A-Za-z_][\w\s,*\[\]]{1,400};){1,32})\s*\{")
_FIX = "add the -I and -D that it is compiled with, or take it out of `implementation`"


class Piece(Struct, eq=False):
    """Text that was parsed as one: a chunk, or the chunks that one declaration spreads over."""

    parsed: Parsed
    first_rows: tuple[int, ...]
    starts: tuple[Location, ...]

    def locate(self, row: int) -> Location:
        index = bisect_right(self.first_rows, row) - 1
        return Location(self.starts[index].file, self.starts[index].line + row - self.first_rows[index])


class Translation(Struct, frozen=True):
    """One source file with its headers."""

    path: str
    pieces: tuple[Piece, ...]
    missing_includes: int


class _Reading(Struct, frozen=True):
    """What is kept of a file between runs. Its pieces are kept apart, by their digests, since files share them."""

    digests: tuple[str, ...]
    missing_includes: tuple[Diagnostic, ...]
    stamps: dict[str, FileStamp]
    absent: set[str]
    failure: str = ""


class _SharedFiles(Files):
    """Reads each file once, and tells what each translation unit depends on."""

    used: set[str]

    def begin_unit(self) -> None:
        self.used, self.absent, self._searches = set(), set(), {}

    def read(self, path: str, wanted_at: Callable[[], Location | None] = lambda: None) -> SourceFile:
        self.used.add(path)
        return super().read(path, wanted_at)


class Implementation:
    def __init__(self, options: ParseOptions, diagnostics: Diagnostics) -> None:
        self.translations: list[Translation] = []
        self.files: dict[str, FileStamp] = {}
        self.absent: set[str] = set()
        folders = map(os.path.dirname, options.implementation)
        self._options = replace(options, fallback_dirs=tuple(dict.fromkeys([*folders, *options.fallback_dirs])))
        self._diagnostics = diagnostics
        self._reader = _SharedFiles(self._options)
        self._outlines: dict[SourceFile, Outline] = {}
        self._pieces: dict[str, Piece] = {}
        self._guarded: dict[object, str] = {}
        self._present: dict[str, str] = {}
        self._missing: dict[str, Diagnostic] = {}
        self._system = (platform.BUILT_IN, *platform.system_include_dirs(), *options.fallback_dirs)
        own = (*options.include_dirs, *map(os.path.dirname, (*options.inputs, *options.implementation)))
        self._own = tuple(dict.fromkeys(folder for folder in own if folder not in self._system))
        self._inputs = frozenset(options.inputs)
        self._flags = repr(replace(self._options, implementation=()))
        for path in options.implementation:
            self._add(path)
        self._warn_of_missing_includes()

    def _add(self, path: str) -> None:
        reading = recall(lambda: self._read(path), lambda: f"implementation {path} {self._flags}", self._still_holds)
        self.files |= reading.stamps
        self.absent |= reading.absent
        pieces = tuple(self._pieces[digest] for digest in reading.digests)
        if failure := reading.failure or _why_unreadable(path, pieces):
            self._diagnostics.warn(
                "unread-implementation", f"this file gives no facts: {failure}", Location(path), _FIX
            )
            return
        for missing in reading.missing_includes:
            self._missing.setdefault(missing.message, missing)
        self.translations.append(Translation(path, pieces, len(reading.missing_includes)))

    def _warn_of_missing_includes(self) -> None:
        if self._missing:
            first, *others = self._missing.values()
            more = f" (and {len(others)} more)" if others else ""
            message = f"{first.message}{more}, so the implementation may show less than it could"
            self._diagnostics.warn("implementation-include", message, first.location, first.fix)

    def _still_holds(self, reading: _Reading) -> bool:
        for path in reading.stamps.keys() - self._present.keys():
            self._present[path] = states.observe(path)[1]
        if any(self._present[path] != digest for path, (_, digest) in reading.stamps.items()):
            return False
        with suppress(ForgottenError):
            for digest in reading.digests:
                self._piece(digest, _forgotten)
            return not reading.failure and not any(map(os.path.isfile, reading.absent))
        return False

    def _read(self, path: str) -> _Reading:
        files, found = self._reader, Diagnostics()
        files.begin_unit()
        digests: tuple[str, ...] = ()
        failure = ""
        try:
            digests = tuple(self._digests(self._preprocessed(path, found), path))
        except TreebindError as error:
            failure = error.diagnostic.message
        except (RecursionError, OSError):
            failure = "it cannot be read"
        missing = tuple(item for item in found.items if item.code == "missing-include")
        return _Reading(
            digests, missing, {p: files.stamps[p] for p in files.used if p in files.stamps}, files.absent, failure
        )

    def _preprocessed(self, path: str, found: Diagnostics) -> Preprocessed:
        if os.path.getsize(path) > MOST_BYTES:
            raise TreebindError("file-size-limit", f"it is larger than the limit of {MOST_BYTES // 2**20} MiB")
        files, source = self._reader, self._reader.read(path)
        reader = DirectiveReader(files, {}, found, self._outlines)
        prelude = _AS_C if path.endswith(".c") else cuda_prelude([source], self._options.undefines)
        reader.read(SourceFile("<command line>", f"{predefinitions(self._options)}\n{prelude}"))
        reader.read(source)
        if stop := reader.stopped.get(source):
            raise TreebindError(stop.code, f"it reaches {stop.message} in {short_path((stop.location or [path])[0])}")
        return Preprocessed(
            inputs=(),
            roots=(),
            outlines=[],
            reach=Reach((), (), reader),
            chunks=reader.chunks,
            macros=reader.macros,
            sources=files.sources,
            files={},
            absent=set(),
            missing_includes=(),
            inactive=[],
            diagnostics=found,
        )

    def _is_wanted(self, chunk: Chunk) -> bool:
        file = chunk.file
        if file in self._inputs or any(is_below(file, folder) for folder in self._own):
            return True
        return not file.startswith(self._system)

    def _digests(self, source: Preprocessed, path: str) -> Iterator[str]:
        is_c = path.endswith(".c")
        chunks = [chunk for chunk in source.chunks if self._is_wanted(chunk)]
        last = {chunk.visit: index for index, chunk in enumerate(chunks)}
        index = 0
        while index < len(chunks):
            chunk, outline = chunks[index], self._outlines[chunks[index].source]
            key = chunk.file, is_c, tuple(span[:2] for span in chunk.spans)
            digest = self._guarded.get(key) or self._parse(source, [chunk], is_c)
            if self._pieces[digest].parsed.unclosed and last[chunk.visit] > index:
                digest = self._parse(source, chunks[index : last[chunk.visit] + 1], is_c)
                index = last[chunk.visit]
            elif outline.guard or outline.is_once:
                self._guarded[key] = digest
            index += 1
            yield digest

    def _parse(self, source: Preprocessed, chunks: list[Chunk], is_c: bool) -> str:
        texts = [source.expand(chunk, chunk.text).text for chunk in chunks]
        text = "\n".join(texts)
        first_rows = [0]
        for each in texts[:-1]:
            first_rows.append(first_rows[-1] + each.count("\n") + 1)
        starts = tuple(Location(chunk.file, chunk.line) for chunk in chunks)
        digest = states.digest_of(f"{starts} {is_c} {text}".encode(errors="surrogatepass"))

        def parse() -> Piece:
            return Piece(parse_text(_OLD_STYLE.sub(_as_prototype, text) if is_c else text), tuple(first_rows), starts)

        self._piece(digest, parse)
        return digest

    def _piece(self, digest: str, parse: Callable[[], Piece]) -> None:
        if digest not in self._pieces:
            self._pieces[digest] = recall(parse, lambda: f"piece {digest}")


def _forgotten() -> Piece:
    raise ForgottenError


def _as_prototype(match: re.Match[str]) -> str:
    """`f(a, b) char *a; int b; {` as `f(char *a, int b) {`, on as many rows."""
    declared = {}
    for declaration in match[2].split(";")[:-1]:
        first, *others = declaration.split(",")
        base = re.sub(r"[\s*]*\w+\s*(\[[^\]]*\]\s*)*$", "", first)
        for each in (first, *(f"{base} {other}" for other in others)):
            words = re.findall(r"\w+", each.partition("[")[0])
            declared[words[-1] if len(words) > 1 else ""] = " ".join(each.split())
    names = re.findall(r"\w+", match[1])
    if declared.keys() != set(names):
        return match[0]
    return f"({', '.join(declared[name] for name in names)})" + "\n" * match[0].count("\n") + "{"


def _why_unreadable(path: str, pieces: tuple[Piece, ...]) -> str:
    """Where most of a file is misread, what seems to be readable in it cannot be trusted either."""
    own = [item for piece in pieces if piece.starts[0].file == path for item in piece.parsed.items]
    unread = sum(isinstance(item, Unread | Notice) for item in own)
    defined = sum(isinstance(item, FunctionSyntax) and item.body is not None for item in own)
    return "most of it cannot be read as C or C++" if unread > defined else ""
