"""Expands the macros in running text. Only their uses are tokenized; the text between them is copied."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from treebind.base.diagnostics import Diagnostic, Diagnostics, Location, TreebindError
from treebind.base.patterns import regex
from treebind.front.preprocess.expansion import Expander
from treebind.front.preprocess.macros import KEPT_AS_WRITTEN, Macro, MacroError, MacroTable
from treebind.front.preprocess.source import LITERAL
from treebind.front.preprocess.tokens import NUMBER, is_word_character, tokenize, would_merge

_LITERAL = regex(LITERAL)
_WORD = regex(rf"{LITERAL}|{NUMBER}|[\w$]+")
_PARENTHESIS = regex(rf"\(|\)|{LITERAL}")
_OPENING = regex(r"\s*\(")
_LITERAL_PREFIXES = frozenset({"L", "u", "U", "u8", "R", "LR", "uR", "UR", "u8R"})
_FEW_NAMES = 60
"""Up to this many names, searching for each is quicker than visiting every word."""


class Expanded(NamedTuple):
    text: str
    renames: Mapping[tuple[int, str], str]
    """For each object-like macro that gave one other identifier: from the line and that identifier to the macro."""
    faults: tuple[Diagnostic, ...] = ()


class _Remembered(NamedTuple):
    text: str
    first_version: int
    last_version: int
    is_open: bool
    """Whether it ends in a function-like macro's name, and so holds only if no parenthesis follows."""


class TextExpander:
    """Expands against a finished macro table, remembering each use for the versions in which its result holds."""

    def __init__(self, macros: MacroTable, diagnostics: Diagnostics, size: int) -> None:
        self._macros = macros
        self._diagnostics = diagnostics
        self._names = macros.history.keys() - KEPT_AS_WRITTEN
        self._expander = Expander(self._names, self._lookup, lambda: Location(self._file, self._line), size)
        self._remembered: dict[str, _Remembered] = {}
        self._file = self._text = ""
        self._line = self._position = 0
        self._version = self._first_version = self._last_version = 0
        self._is_open = False
        self._closing: dict[int, int] | None = None

    def expand(
        self, text: str, words: frozenset[str], start: Location, versions: tuple[list[int], list[int]]
    ) -> Expanded:
        """`versions` gives the lines at which the macro table changes, and its version from each on."""
        renames: dict[tuple[int, str], str] = {}
        self._begin(text, start)
        output, faults = [], []
        copied = counted = 0
        last = " "
        for offset, name in _find_uses(text, words & self._names):
            if offset < copied:
                continue
            self._line += text.count("\n", counted, offset)
            counted = offset
            self._version = versions[1][bisect_right(versions[0], self._line) - 1]
            try:
                result = self._expand_use(offset, name)
            except MacroError as error:
                faults.append(Diagnostic("warning", "bad-macro", str(error), Location(self._file, self._line)))
                continue
            if result is None:
                continue
            if offset > copied:
                output.append(text[copied:offset])
                last = text[offset - 1]
            copied = self._position
            if copied - offset == len(name) and result.isidentifier() and result != name:
                renames[self._line, result] = name
            result = _fit(result, text.count("\n", offset, copied), last, text[copied : copied + 1] or " ")
            output.append(result)
            last = result[-1:] or last
        output.append(text[copied:])
        return Expanded("".join(output), renames, tuple(faults))

    def try_expand(self, use: str, location: Location) -> str:
        """What a use of a macro gives after the last input. Empty if that fails, or a constant would vary."""
        name, is_call, _ = use.partition("(")
        self._begin(use, location)
        self._version = self._macros.version
        try:
            result = self._expand_use(0, name) or ""
            return "" if self._expander.depends_on_place and not is_call else result
        except MacroError:
            return ""
        except TreebindError as error:
            self._diagnostics.warn(error.diagnostic.code, f"{error.diagnostic.message}, and is no constant", location)
            return ""

    def _begin(self, text: str, start: Location) -> None:
        self._text, self._file, self._line = text, start.file, start.line
        self._closing = None
        self._expander.counter = 0
        self._expander.depends_on_place = False

    def _expand_use(self, offset: int, name: str) -> str | None:
        """Leaves `_position` after the use."""
        text = self._text
        self._first_version, self._last_version = 0, self._macros.version
        macro = self._lookup(name)
        if macro is None:
            return None
        end = offset + len(name)
        if macro.is_function:
            if not (opening := _OPENING.match(text, end)):
                return None
            if not (end := self._after_closing(opening.end(), 1)):
                raise MacroError(f"the arguments of macro '{name}' have no closing parenthesis")
        self._position = end
        use = text[offset:end]
        known = self._remembered.get(use)
        is_current = known and known.first_version <= self._version <= known.last_version
        if known and is_current and not (known.is_open and _OPENING.match(text, end)):
            return known.text
        self._is_open = False
        result = self._expander.expand(tokenize(use) if macro.is_function else [name], self._refill)
        if self._position == end and not self._expander.depends_on_place:
            self._remembered[use] = _Remembered(result, self._first_version, self._last_version, self._is_open)
        return result

    def _lookup(self, name: str) -> Macro | None:
        changes = self._macros.history[name]
        first, macro = changes[-1]
        if first > self._version:
            macro, first, last = self._macros.lifetime(name, self._version)
            self._last_version = min(self._last_version, last)
        if first > self._first_version:
            self._first_version = first
        return macro

    def _refill(self, nesting: int) -> list[str]:
        self._is_open = True
        start = inside = self._position
        if not nesting:
            if not (opening := _OPENING.match(self._text, start)):
                return []
            start, inside, nesting = opening.end() - 1, opening.end(), 1
        if not (end := self._after_closing(inside, nesting)):
            return ["("] if start < inside else []
        self._position = end
        return tokenize(self._text[start:end])

    def _after_closing(self, position: int, nesting: int) -> int:
        """The offset after the parenthesis that closes `nesting` open ones, or 0."""
        if self._closing is not None:
            return self._closing.get(position, 0) if nesting == 1 else 0
        for match in _PARENTHESIS.finditer(self._text, position):
            token = match[0]
            if token == "(":
                nesting += 1
            elif token == ")":
                nesting -= 1
                if not nesting:
                    return match.end()
        # Pair them all once, so that many unclosed uses do not each scan to the end.
        self._closing = _pair_parentheses(self._text)
        return 0


def _pair_parentheses(text: str) -> dict[int, int]:
    pairs, opened = {}, []
    for match in _PARENTHESIS.finditer(text):
        if match[0] == "(":
            opened.append(match.end())
        elif match[0] == ")" and opened:
            pairs[opened.pop()] = match.end()
    return pairs


def _fit(result: str, rows: int, before: str, after: str) -> str:
    """Make a result span as many rows as its use did, and keep it from merging with its neighbours."""
    if "\n" in result:
        result = result if result.count("\n") <= rows else result.replace("\n", " ")
        rows -= result.count("\n")
    if result and would_merge(before, result[0]):
        result = " " + result
    if rows:
        return result + "\n" * rows
    if result[-1:].isdigit() and after == ".":
        return result + " "
    return result + " " if would_merge(result[-1:] or before, after) else result


def _find_uses(text: str, names: frozenset[str]) -> list[tuple[int, str]]:
    """Where each name stands as an identifier, in order."""
    if len(names) > _FEW_NAMES or any(len(name) < 3 for name in names):
        uses = [(match.start(), match[0]) for match in _WORD.finditer(text) if match[0] in names]
        if not names.isdisjoint(_LITERAL_PREFIXES):
            return [(at, name) for at, name in uses if not _is_literal_prefix(text, at, name)]
        return uses
    uses = sorted((offset, name) for name in names for offset in _find_word(text, name))
    if uses and (bounds := [bound for match in _LITERAL.finditer(text) for bound in match.span()]):
        return [use for use in uses if bisect_right(bounds, use[0]) % 2 == 0]
    return uses


def _is_literal_prefix(text: str, offset: int, name: str) -> bool:
    return name in _LITERAL_PREFIXES and text.startswith(('"', "'"), offset + len(name))


def _find_word(text: str, word: str) -> Iterator[int]:
    end = 0
    while (start := text.find(word, end)) >= 0:
        end = start + len(word)
        if not is_word_character(text[start - 1 : start]) and not is_word_character(text[end : end + 1]):
            yield start
