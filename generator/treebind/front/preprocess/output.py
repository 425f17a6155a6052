"""What the preprocessor hands to the parser: the active text in order, with macros expanded on demand."""

from bisect import bisect_right
from collections.abc import Iterator, Set
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from treebind.base.diagnostics import Diagnostics, Location
from treebind.base.memo import recall
from treebind.base.once import cached_property
from treebind.base.states import FileStamp
from treebind.front.preprocess.macros import MacroTable
from treebind.front.preprocess.mentions import MentionIndex
from treebind.front.preprocess.outline import Outline
from treebind.front.preprocess.source import Comment, SourceFile, count_rows
from treebind.front.preprocess.text import Expanded, TextExpander
from treebind.front.preprocess.tokens import words_of

if TYPE_CHECKING:
    from treebind.front.preprocess.reach import Reach

_WORTH_INDEXING = 20_000
"""Past this offset, counting rows from the top of a file for each of its chunks would add up."""


class Span(NamedTuple):
    """Active text between two directives, and the version of the macro table there."""

    start: int
    end: int
    version: int


class Chunk(Struct, eq=False, dict=True):
    """One file's active text, up to an `#include` that adds text of its own.

    The chunks in order are the translation unit. A brace may open in one chunk and close in a later one.
    """

    index: int
    source: SourceFile
    is_input: bool
    visit: int
    """Shared by the chunks of one inclusion of a file."""
    parent: int
    """The visit that included this one; -1 for none."""
    spans: list[Span]
    expanded: Expanded | None = None
    """Set where a compiler has expanded the text already."""
    expansion: Expanded | None = None
    """Set once `Preprocessed.expand` has."""

    @property
    def file(self) -> str:
        return self.source.path

    @cached_property
    def line(self) -> int:
        """The line of the first row of `text`."""
        start = self.spans[0].start
        return count_rows(self.source.code, 0, start) if start < _WORTH_INDEXING else self.source.line_at(start)

    @cached_property
    def text(self) -> str:
        """The text before expansion, with no comments, and with empty rows for directives and inactive text."""
        if self.expanded:
            return self.expanded.text
        code = self.source.code
        parts: list[str] = []
        position = self.spans[0].start
        for start, end, _ in self.spans:
            parts += ("\n" * count_rows(code, position, start), code[start:end])
            position = end
        return "".join(parts).replace("\r", "\n")

    @cached_property
    def words(self) -> frozenset[str]:
        """The identifiers of `text`, and other words such as those in its strings."""
        return words_of(self.text)

    @cached_property
    def versions(self) -> tuple[list[int], list[int]]:
        """The lines at which the macro table changes, and its version from each on."""
        lines, versions = [0], [self.spans[0].version]
        line, position = self.line, self.spans[0].start
        for start, _, version in self.spans:
            if version != versions[-1]:
                line += count_rows(self.source.code, position, start)
                position = start
                lines.append(line)
                versions.append(version)
        return lines, versions


class MacroConstant(NamedTuple):
    """An object-like macro that an input defines, that is no include guard, and that outlasts the last input."""

    name: str
    expansion: str
    """Fully expanded, and never empty."""
    location: Location
    end_line: int


class FunctionMacroText(NamedTuple):
    """A function-like macro that an input defines, and that outlasts the last input."""

    name: str
    parameters: tuple[str, ...]
    text: str
    location: Location
    end_line: int


class Preprocessed(Struct, eq=False, dict=True):
    inputs: tuple[str, ...]
    """Every input. A chunk of an input has this very path as its `file`, however the file was reached."""
    roots: tuple[str, ...]
    """The inputs that a source file must include, in order. These reach the others."""
    outlines: list[Outline]
    """Those of the inputs."""
    reach: "Reach"
    chunks: list[Chunk]
    macros: MacroTable
    sources: dict[str, SourceFile]
    files: dict[str, FileStamp]
    """Every file that was read."""
    absent: set[str]
    """Paths at which a new file would change the result."""
    missing_includes: tuple[str, ...]
    inactive: list[tuple[str, Location]]
    diagnostics: Diagnostics
    probed: Set[str] = frozenset()
    gathered: frozenset[str] = frozenset()
    """The inputs that are such only because an umbrella header includes them."""

    @cached_property
    def _expander(self) -> TextExpander:
        return TextExpander(self.macros, self.diagnostics, sum(len(file.code) for file in self.sources.values()))

    @cached_property
    def _constant_expander(self) -> TextExpander:
        """With a budget of its own, so that a huge macro that nothing uses cannot fail the text."""
        return TextExpander(self.macros, self.diagnostics, 0)

    @cached_property
    def _mentions(self) -> MentionIndex:
        return MentionIndex([chunk.words for chunk in self.chunks], self.macros)

    def expand(self, chunk: Chunk, text: str | None = None, line: int | None = None) -> Expanded:
        """Expand the chunk, or `text`: any part or edited copy of the chunk's, whose first row is at `line`.

        Rows are kept, and an expansion stands on the row of its macro's name. `_Pragma` is dropped. CUDA's qualifiers
        and `NULL` stay as written, however they are defined.
        """
        if chunk.expanded:
            return chunk.expanded if text is None else Expanded(text, chunk.expanded.renames)
        if text is not None:
            start = Location(chunk.file, line or chunk.line)
            return self._reported(self._expander.expand(text, words_of(text), start, chunk.versions))
        start = Location(chunk.file, chunk.line)
        chunk.expansion = chunk.expansion or recall(
            lambda: self._expander.expand(chunk.text, chunk.words, start, chunk.versions),
            lambda: f"expand {start} {chunk.versions} {self.macros.fingerprint(chunk.versions[1][-1])} {chunk.text}",
        )
        return self._reported(chunk.expansion)

    def expand_at_end(self, text: str) -> str:
        """Expand text that follows the last input."""
        start, versions = Location("<command line>", 1), ([0], [self.macros.version])
        return self._reported(self._expander.expand(text, words_of(text), start, versions)).text

    def _reported(self, result: Expanded) -> Expanded:
        for fault in result.faults:
            self.diagnostics.add(fault)
        return result

    def expansion_of(self, use: str, location: Location) -> str:
        """What a macro gives after the last input. Empty if that fails, or a constant depends on where it is used."""
        return self._constant_expander.try_expand(use, location)

    def mentions(self, name: str) -> Iterator[Chunk]:
        """The chunks whose expansion may hold an identifier, lazily and each once.

        First come those that spell it out, then those that use a macro that does, then those that may paste it.
        """
        return (self.chunks[index] for index in self._mentions.find(name))

    def comments(self, file: str) -> tuple[Comment, ...]:
        return self.sources[file].comments

    def is_macro(self, name: str, chunk: Chunk, line: int) -> bool:
        lines, versions = chunk.versions
        return self.macros.at(name, versions[bisect_right(lines, line) - 1]) is not None

    def is_function_macro(self, name: str) -> bool:
        """Whether a function-like macro of this name is defined after the last input."""
        macro = self.macros.current.get(name)
        return macro is not None and macro.is_function

    def macro_constants(self) -> list[MacroConstant]:
        inputs = set(self.inputs)
        guards = {name for outline in self.outlines for name in outline.guard_names}
        constants = []
        for name, macro in self.macros.current.items():
            if macro.source and macro.source.path in inputs and not macro.is_function and macro.text.strip():
                location = macro.source.location(macro.offset)
                if name not in guards and (expansion := self.expansion_of(name, location)):
                    constants.append(MacroConstant(name, expansion, location, location.line + macro.text.count("\r")))
        return sorted(constants, key=lambda constant: constant.location)

    def function_macros(self) -> list[FunctionMacroText]:
        inputs, found = set(self.inputs), []
        for name, macro in self.macros.current.items():
            if macro.is_function and macro.source and macro.source.path in inputs:
                location, text = macro.source.location(macro.offset), " ".join(macro.text.split())
                parameters = tuple(text[1:].partition(")")[0].replace(",", " ").split())
                found.append(
                    FunctionMacroText(name, parameters, text, location, location.line + macro.text.count("\r"))
                )
        return sorted(found, key=lambda each: each.location)
