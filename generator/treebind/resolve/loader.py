"""Parses chunks of preprocessed text when they are needed, and enters their declarations into namespaces."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from treebind.diagnostics import Diagnostics, Location, TreebindError
from treebind.parse.scanner import DEFINE_MACRO, parse_text
from treebind.parse.syntax import (
    ClassSyntax,
    Close,
    Directive,
    Item,
    Notice,
    Open,
    Parsed,
    Unread,
    UsingSyntax,
    Written,
)
from treebind.parse.tokens import MAX_NESTING
from treebind.preprocess import Chunk, Preprocessed
from treebind.resolve.index import DeclarationIndex, is_macro_argument
from treebind.resolve.scopes import Entity, Namespace, Using

_MAX_JOINED = 256


class Fragment:
    """Text that was parsed as one: a chunk, or the chunks that one class or enum spreads over."""

    def __init__(self, position: int) -> None:
        self.position = position
        self.chunks: list[Chunk] = []
        self.first_rows: list[int] = []
        self.text = ""
        self.renames: dict[tuple[int, str], str] = {}
        """The macro that was written, by row and the name that it expands to."""

    def append(self, chunk: Chunk, source: Preprocessed) -> None:
        expanded = source.expand(chunk)
        if self.chunks:
            self.text += "\n"
        first_row = self.text.count("\n")
        self.chunks.append(chunk)
        self.first_rows.append(first_row)
        self.text += expanded.text
        for (line, name), written in expanded.renames.items():
            self.renames[line - chunk.line + first_row, name] = written

    @cached_property
    def rows(self) -> list[str]:
        return self.text.split("\n")

    def chunk_at(self, row: int) -> Chunk:
        return self.chunks[bisect_right(self.first_rows, row) - 1]

    def locate(self, row: int) -> Location:
        index = bisect_right(self.first_rows, row) - 1
        chunk = self.chunks[index]
        return Location(chunk.file, chunk.line + row - self.first_rows[index])


class Context(NamedTuple):
    """The blocks that are open at some point."""

    namespace: Namespace
    extern_c: bool = False
    outer: Context | None = None
    opened: Location | None = None
    depth: int = 0


class Loader:
    def __init__(self, source: Preprocessed, diagnostics: Diagnostics) -> None:
        self.source = source
        self.diagnostics = diagnostics
        self.root = Namespace(None, "")
        self.entities: list[Entity] = []
        """What the inputs declare at namespace scope."""
        self.qualified: dict[str, list[Entity]] = {}
        """Declarations such as `void A::f() {}` that have not yet been moved to their scope, by simple name."""
        self._after: dict[int, Context] = {}
        self.needed: set[str] = set()
        self._sought: set[str] = set()
        self._others = [chunk for chunk in source.chunks if not chunk.is_input]
        self._guessed: set[str] = set()
        self._previous: list[Chunk | None] = []
        self._last: dict[int, Chunk] = {}
        for chunk in source.chunks:
            self._previous.append(self._last.get(chunk.visit) or self._enclosing(chunk))
            self._last[chunk.visit] = chunk

    def _enclosing(self, chunk: Chunk) -> Chunk | None:
        """The chunk that the `#include` follows. Whole included files between are taken to be balanced."""
        return self._last.get(chunk.parent)

    @property
    def count(self) -> int:
        """How many chunks are loaded."""
        return len(self._after)

    @cached_property
    def index(self) -> DeclarationIndex:
        return DeclarationIndex(self._others)

    def load_inputs(self) -> None:
        self.load_all(chunk for chunk in self.source.chunks if chunk.is_input)
        for chunk in self._last.values():
            if chunk.is_input and self._is_left_open(chunk):
                message = "this block is never closed"
                self.diagnostics.warn("not-cpp", message, self._after[chunk.index].opened, "add the missing '}'")

    def _is_left_open(self, chunk: Chunk) -> bool:
        opened = self._after[chunk.index].opened
        return opened is not None and opened.file == chunk.file

    def need(self, name: str) -> None:
        """Load the chunks that seem to declare a type of this name."""
        if name not in self.needed:
            self.needed.add(name)
            self.load_all(self.index.declaring.get(name, ()))

    def need_definition(self, name: str) -> None:
        """Load the chunks in which a macro may define a class of this name, which the index cannot see."""
        if name not in self._sought:
            self._sought.add(name)
            unread = [chunk for chunk in self._others if chunk.index not in self._after and name in chunk.text]
            self.load_all(chunk for chunk in unread if is_macro_argument(name, chunk.text))

    def load_all(self, chunks: Iterable[Chunk]) -> bool:
        """True if any was new."""
        return sum(map(self.load, chunks)) > 0

    def load(self, chunk: Chunk) -> bool:
        """True if it was new. The chunks that decide which namespace it starts in are loaded first."""
        if chunk.index in self._after:
            return False
        chain = [chunk]
        while (previous := self._previous[chain[-1].index]) and previous.index not in self._after:
            chain.append(previous)
        for link in reversed(chain):
            if link.index not in self._after:
                previous = self._previous[link.index]
                self._load(link, self._after[previous.index] if previous else Context(self.root))
        return True

    def _load(self, chunk: Chunk, context: Context) -> None:
        fragment, parsed = self._parse(chunk)
        for item in parsed.items:
            context = self._enter(item, fragment, context)
        for joined in fragment.chunks:
            self._after[joined.index] = context
        last = fragment.chunks[-1]
        if parsed.unclosed and chunk.is_input:
            message = "a bracket is still open at the end of the file"
            self.diagnostics.warn("not-cpp", message, Location(last.file, last.line + last.text.count("\n")))

    def _parse(self, chunk: Chunk) -> tuple[Fragment, Parsed]:
        """Parse a chunk, with what it includes up to the end of any declaration that it leaves open."""
        fragment = Fragment(chunk.index << 32)
        fragment.append(chunk, self.source)
        parsed = parse_text(fragment.text)
        last = self._last[chunk.visit].index
        for following in self.source.chunks[chunk.index + 1 : last + 1] if parsed.unclosed else ():
            fragment.append(following, self.source)
            if following.visit == chunk.visit and (len(fragment.chunks) < _MAX_JOINED or following.index == last):
                parsed = parse_text(fragment.text)
                if not parsed.unclosed:
                    break
        return fragment, parsed

    def _enter(self, item: Item, fragment: Fragment, context: Context) -> Context:
        if isinstance(item, Written):
            entity = Entity(item, context.namespace, fragment, context.extern_c)
            if item.qualifier is not None and not isinstance(item, UsingSyntax):
                self.qualified.setdefault(item.name, []).append(entity)
            elif not isinstance(item, Unread):
                context.namespace.declare(entity)
            if fragment.chunk_at(item.row).is_input:
                self.entities.append(entity)
                self._report(item, fragment)
        elif isinstance(item, Open):
            return self._open(item, fragment, context)
        elif isinstance(item, Close):
            if context.outer:
                return context.outer
            self._report(Notice(item.row, "not-cpp", "skipped a '}' that closes nothing"), fragment)
        elif isinstance(item, Directive):
            context.namespace.directives.append(Using(item.target))
        else:
            self._report(item, fragment)
        return context

    def _open(self, item: Open, fragment: Fragment, context: Context) -> Context:
        location = fragment.locate(item.row)
        depth = context.depth + max(len(item.namespaces), 1)
        if depth > MAX_NESTING:
            raise TreebindError("too-deep", f"namespaces are nested more than {MAX_NESTING} deep", location)
        namespace = context.namespace
        for name, inline in item.namespaces:
            namespace = namespace.open(name, inline)
        extern_c = context.extern_c if item.linkage is None else item.linkage == "C"
        return Context(namespace, extern_c, context, location, depth)

    def _report(self, item: Item, fragment: Fragment) -> None:
        """Warn of what was skipped or guessed in an input."""
        if isinstance(item, Notice):
            if fragment.chunk_at(item.row).is_input:
                self.diagnostics.warn(item.code, item.message, fragment.locate(item.row), item.fix)
        elif isinstance(item, Unread):
            code = "objective-c" if item.objective_c else "not-cpp"
            self.diagnostics.warn(code, f"cannot read '{item.name}': {item.why}", fragment.locate(item.row))
        elif isinstance(item, Written):
            for guess in item.head.guesses:
                if guess not in self._guessed:
                    self._guessed.add(guess)
                    message = f"guessed that {guess} is an undefined macro, and ignored it"
                    self.diagnostics.warn("guessed-macro", message, fragment.locate(item.row), DEFINE_MACRO)
            if isinstance(item, ClassSyntax):
                for member in item.members:
                    self._report(member, fragment)
