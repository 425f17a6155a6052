"""Parses chunks of preprocessed text when they are needed, and enters their declarations into namespaces."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from treebind.base.diagnostics import Diagnostics, Location, TreebindError
from treebind.base.memo import recall
from treebind.base.once import cached_property
from treebind.front.parse.attributes import DEFINE_MACRO
from treebind.front.parse.c_words import as_cpp
from treebind.front.parse.splitter import parse_text
from treebind.front.parse.syntax import (
    ClassInstantiation,
    ClassSyntax,
    Close,
    Directive,
    Instantiation,
    Item,
    Notice,
    Open,
    Parsed,
    TypeSyntax,
    Unread,
    UsingSyntax,
    Written,
)
from treebind.front.parse.tokens import MAX_NESTING
from treebind.front.preprocess import Chunk, Preprocessed
from treebind.front.resolve.index import DeclarationIndex, is_macro_argument
from treebind.front.resolve.scopes import Entity, Namespace, Using

_MAX_JOINED = 256


class Fragment:
    """Text that was parsed as one: a chunk, or the chunks that one class or enum spreads over."""

    def __init__(self, position: int) -> None:
        self.position = position
        self.chunks: list[Chunk] = []
        self.first_rows: list[int] = []
        self.text = ""
        self._locations: dict[int, Location] = {}
        self.renames: dict[tuple[int, str], str] = {}
        """The macro that was written, by row and the name that it expands to."""

    def append(self, chunk: Chunk, source: Preprocessed) -> None:
        expanded = source.expand(chunk)
        if self.chunks:
            self.text += "\n"
        first_row = self.text.count("\n")
        self.chunks.append(chunk)
        self.first_rows.append(first_row)
        self.text += as_cpp(expanded.text)
        for (line, name), written in expanded.renames.items():
            self.renames[line - chunk.line + first_row, name] = written

    def parsed(self) -> Parsed:
        # Most classes of other headers are never looked into, and nothing in them is reported.
        lazily = not any(chunk.is_input for chunk in self.chunks)
        return recall(lambda: parse_text(self.text, lazily), lambda: f"parse {lazily} {self.text}")

    @cached_property
    def rows(self) -> list[str]:
        return self.text.split("\n")

    def chunk_at(self, row: int) -> Chunk:
        return self.chunks[bisect_right(self.first_rows, row) - 1]

    def locate(self, row: int) -> Location:
        if row not in self._locations:
            index = bisect_right(self.first_rows, row) - 1
            chunk = self.chunks[index]
            self._locations[row] = Location(chunk.file, chunk.line + row - self.first_rows[index])
        return self._locations[row]


class Context(NamedTuple):
    """The blocks that are open at some point."""

    namespace: Namespace
    extern_c: bool = False
    outer: Context | None = None
    opened: int = -1
    """The position at which the innermost one opens."""
    depth: int = 0


def _contexts(chunks: list[Chunk], last: dict[int, Chunk]) -> Iterator[Chunk | None]:
    """For each chunk, the one whose open blocks it starts in. Files that close what they open are passed over."""
    current: Chunk | None = None
    before: dict[int, Chunk | None] = {}
    balance: dict[int, int] = {}
    for chunk in chunks:
        yield current
        visit, text = chunk.visit, chunk.text
        before.setdefault(visit, current)
        balance[visit] = balance.get(visit, 0) + text.count("{") - text.count("}")
        # A header with nothing but `LIB_BEGIN_NAMESPACE` in it hides its brace.
        leaks = chunk.parent >= 0 and (balance[visit] != 0 or (len(text) < 400 and text.strip().isidentifier()))
        current = chunk if leaks or chunk is not last[visit] else before[visit]


class Loader:
    def __init__(self, source: Preprocessed, diagnostics: Diagnostics) -> None:
        self.source = source
        self.diagnostics = diagnostics
        self.root = Namespace(None, "")
        self.entities: list[Entity] = []
        """What the inputs declare at namespace scope."""
        self.loaded: list[Entity] = []
        """The same for every header that has been parsed so far."""
        self.qualified: dict[str, list[Entity]] = {}
        """Declarations such as `void A::f() {}` that have not yet been moved to their scope, by simple name."""
        self.class_instantiations: list[tuple[TypeSyntax, Namespace]] = []
        """Those of class templates, in the inputs."""
        self.instantiations: dict[str, list[Entity]] = {}
        """The explicit instantiations of function templates, by simple name."""
        self._after: dict[int, Context] = {}
        self.needed: set[str] = set()
        self._sought: set[str] = set()
        self._others = [chunk for chunk in source.chunks if not chunk.is_input]
        self._guessed: set[str] = set()
        self._last = {chunk.visit: chunk for chunk in source.chunks}
        self._previous = list(_contexts(source.chunks, self._last))
        self._unclosed: dict[int, Location] = {}
        """Where the inputs open a block that is not closed so far, by position."""

    @property
    def count(self) -> int:
        """How many chunks are loaded."""
        return len(self._after)

    @cached_property
    def index(self) -> DeclarationIndex:
        return DeclarationIndex(self._others)

    def load_inputs(self) -> None:
        self.load_all(chunk for chunk in self.source.chunks if chunk.is_input)
        for location in self._unclosed.values():
            self.diagnostics.warn("not-cpp", "this block is never closed", location, "add the missing '}'")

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

    def need_function(self, name: str) -> None:
        """Load the chunks in which a function may take `struct name` and have its name, as `stat` does."""
        if f"{name}()" not in self._sought:
            self._sought.add(f"{name}()")
            tagged = [chunk for chunk in self._others if name in chunk.words and f"struct {name}" in chunk.text]
            self.load_all(chunk for chunk in tagged if f" {name} (" in chunk.text or f" {name}(" in chunk.text)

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
        parsed = fragment.parsed()
        last = self._last[chunk.visit].index
        for following in self.source.chunks[chunk.index + 1 : last + 1] if parsed.unclosed else ():
            fragment.append(following, self.source)
            if following.visit == chunk.visit and (len(fragment.chunks) < _MAX_JOINED or following.index == last):
                parsed = fragment.parsed()
                if not parsed.unclosed:
                    break
        return fragment, parsed

    def _enter(self, item: Item, fragment: Fragment, context: Context) -> Context:
        if isinstance(item, Written):
            entity = Entity(item, context.namespace, fragment, context.extern_c)
            self.loaded.append(entity)
            if item.qualifier is not None and not isinstance(item, UsingSyntax):
                self.qualified.setdefault(item.name, []).append(entity)
            elif not isinstance(item, Unread):
                context.namespace.declare(entity)
            if fragment.chunk_at(item.row).is_input:
                self.entities.append(entity)
                self._report(item, fragment)
        elif isinstance(item, Instantiation):
            instance = Entity(item.function, context.namespace, fragment, context.extern_c)
            self.instantiations.setdefault(item.function.name, []).append(instance)
        elif isinstance(item, ClassInstantiation):
            self.class_instantiations += [(item.type, context.namespace)] * fragment.chunks[0].is_input
        elif isinstance(item, Open):
            return self._open(item, fragment, context)
        elif isinstance(item, Close):
            if context.outer:
                self._unclosed.pop(context.opened, None)
                return context.outer
            self._report(Notice(item.row, "not-cpp", "skipped a '}' that closes nothing"), fragment)
        elif isinstance(item, Directive):
            if all(known.name is not item.target for known in context.namespace.directives):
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
        position = fragment.position + item.order
        if fragment.chunk_at(item.row).is_input:
            self._unclosed[position] = location
        return Context(namespace, extern_c, context, position, depth)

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
