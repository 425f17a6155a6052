"""`--preprocessor compiler`: the same result, from the output of `$CXX -E`."""

import os
import re
import shlex
import subprocess

from msgspec import Struct, field

from treebind.base.diagnostics import Diagnostics, Location, TreebindError
from treebind.base.patterns import regex
from treebind.base.structs import replace
from treebind.config.settings import ParseOptions
from treebind.front.preprocess import limits, platform
from treebind.front.preprocess.cuda import cuda_prelude
from treebind.front.preprocess.files import Files, last_resort_dirs
from treebind.front.preprocess.macros import KEPT_AS_WRITTEN, Macro, MacroTable
from treebind.front.preprocess.output import Chunk, Preprocessed, Span
from treebind.front.preprocess.source import SourceFile
from treebind.front.preprocess.text import Expanded
from treebind.front.preprocess.tokens import words_of
from treebind.front.preprocess.unit import read_unit

_MARKER = regex(r'# (\d+) "((?:[^"\\]|\\.)*)"(.*)')
_ESCAPE = regex(rb"\\([0-7]{3}|.)")
_DEFINITION = regex(r"#(define|undef) ([\w$]+)(.*)")
_COMPILERS_OWN = regex(r"/include/([^/]+/)?c\+\+/|/lib(64)?/(gcc|clang)/|/lib/llvm[^/]*/")
_BEFORE_SPECIFIERS = regex(r'(\s*(template\s*<[^<>]*>|extern\s*"C"))*')
_NULL = regex(r"\b__null\b")
_QUALIFIERS = KEPT_AS_WRITTEN - {"NULL", "__launch_bounds__", "__grid_constant__", "__forceinline__"}


class _Visit(Struct):
    path: str
    number: int
    parent: int
    rows: dict[int, str] = field(default_factory=dict)
    """Those of the chunk being gathered."""


def run_compiler(options: ParseOptions, diagnostics: Diagnostics) -> Preprocessed:
    # The built-in pass settles what a compiler does not tell: the order of the inputs, and the paths that were absent.
    unit = read_unit(options, Diagnostics())
    files = Files(options)
    prelude = cuda_prelude([files.read(path) for path in unit.inputs], options.undefines)
    reader = _OutputReader(files, unit.inputs)
    reader.read(_run(options, prelude, unit.roots))
    result = replace(
        unit,
        chunks=[],
        macros=reader.macros,
        sources=files.sources,
        files=unit.files | files.stamps,
        missing_includes=(),
        diagnostics=diagnostics,
    )
    for source, visit, rows, version in reader.pieces:
        chunk = Chunk(len(result.chunks), source, source.path in unit.inputs, visit.number, visit.parent, [])
        chunk.spans.append(Span(source.offset_of(min(rows)), source.offset_of(max(rows) + 1), version))
        chunk.expanded = _restore(result, chunk, rows)
        result.chunks.append(chunk)
    return result


def _run(options: ParseOptions, prelude: str, roots: tuple[str, ...]) -> str:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    flags = [
        f"-std={platform.cxx_standard(options.std)}",
        "-D__FILE__=__FILE_NAME__",
        *(f"-I{folder}" for folder in options.include_dirs),
        *(f"-idirafter{folder}" for folder in last_resort_dirs(options)),
        *(f"-D{definition}" for definition in options.defines),
        *(f"-U{name}" for name in options.undefines),
        *options.target_flags,
        *(f"-include{name}" for name in options.forced_includes),
    ]
    fix = "set CXX to a C++ compiler, or use --preprocessor builtin"
    try:
        done = subprocess.run(
            [*compiler, "-E", "-dD", "-w", "-xc++", *flags, "-"],
            input=os.fsencode(prelude + "".join(f'#include "{path}"\n' for path in roots)),
            capture_output=True,
            timeout=limits.COMPILER_SECONDS,
            env=os.environ | {"LC_ALL": "C"},
            check=False,
        )
    except OSError as error:
        raise TreebindError("no-compiler", f"cannot run '{compiler[0]}': {error.strerror}", fix=fix) from None
    except subprocess.TimeoutExpired:
        message = f"'{compiler[0]} -E' did not finish in {limits.COMPILER_SECONDS} seconds"
        raise TreebindError("preprocessor-failed", message) from None
    if done.returncode:
        raise _failure(compiler[0], done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="surrogateescape")


def _failure(compiler: str, messages: str) -> TreebindError:
    fix = "mend the header or the flags, or use --preprocessor builtin"
    if match := re.search(r"^([^<\n].*?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)", messages, re.MULTILINE):
        return TreebindError(
            "preprocessor-failed", f"{compiler} -E: {match[3]}", Location(match[1], int(match[2])), fix
        )
    return TreebindError("preprocessor-failed", f"{compiler} -E failed: {messages.strip()[:500]}", fix=fix)


class _OutputReader:
    def __init__(self, files: Files, inputs: tuple[str, ...]) -> None:
        self.macros = MacroTable()
        self.pieces: list[tuple[SourceFile, _Visit, dict[int, str], int]] = []
        self._files = files
        self._inputs = inputs
        self._stack = [_Visit("<stdin>", 0, -1)]
        self._gathering: _Visit | None = None
        self._version = 0

    def read(self, output: str) -> None:
        line = visits = 0
        for row in output.split("\n"):
            if marker := _MARKER.fullmatch(row):
                line, flags = int(marker[1]), marker[3].split()
                if "1" in flags:
                    visits += 1
                    self._stack.append(_Visit(_unescape(marker[2]), visits, self._stack[-1].number or -1))
                elif "2" in flags and len(self._stack) > 1:
                    self._stack.pop()
                continue
            if definition := _DEFINITION.fullmatch(row):
                self._define(definition, line)
            elif row.strip() and not row.lstrip().startswith(("#pragma", "#ident")):
                self._add(line, row)
            line += 1
        self._flush()

    def _source(self) -> SourceFile | None:
        """None for the C++ library and the compiler's own headers, which the built-in preprocessor skips too."""
        path = self._stack[-1].path
        if path.startswith("<") or (path not in self._inputs and _COMPILERS_OWN.search(path)):
            return None
        return self._files.read(path)

    def _define(self, definition: re.Match[str], line: int) -> None:
        source = self._source()
        macro = Macro(definition[2], definition[3], source, source.offset_of(line) if source else 0)
        self.macros.set(macro.name, macro if definition[1] == "define" else None)

    def _add(self, line: int, row: str) -> None:
        visit, source = self._stack[-1], self._source()
        if source is None:
            return
        if visit is not self._gathering:
            self._flush()
            self._gathering = visit
        row = _NULL.sub("NULL", row.encode(errors="surrogateescape").decode(errors="replace"))
        line = max(line, next(reversed(visit.rows), 1))
        visit.rows[line] = f"{visit.rows[line]} {row.lstrip()}" if line in visit.rows else row
        self._version = self.macros.version

    def _flush(self) -> None:
        if visit := self._gathering:
            self.pieces.append((self._files.read(visit.path), visit, visit.rows, self._version))
            visit.rows = {}


def _unescape(path: str) -> str:
    return os.fsdecode(_ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], os.fsencode(path)))


def _restore(unit: Preprocessed, chunk: Chunk, rows: dict[int, str]) -> Expanded:
    """Recover from the source what expansion erased: CUDA's qualifiers, and the written names of renamed functions."""
    renames: dict[tuple[int, str], str] = {}
    source = chunk.source
    for line, row in rows.items():
        written, kept = words_of(source.code[source.offset_of(line) : source.offset_of(line + 1)]), words_of(row)
        erased = sorted((written - kept) & unit.macros.current.keys())
        results = {name: unit.expansion_of(name, Location(chunk.file, line)) for name in erased}
        renames |= {(line, result): name for name, result in results.items() if result in kept}
        if qualifiers := sorted(written.union(*map(words_of, results.values())) & _QUALIFIERS - kept):
            cut = head.end() if (head := _BEFORE_SPECIFIERS.match(row)) else 0
            rows[line] = f"{row[:cut]} {' '.join(qualifiers)} {row[cut:]}"
    return Expanded("\n".join(rows.get(line, "") for line in range(min(rows), max(rows) + 1)), renames)
