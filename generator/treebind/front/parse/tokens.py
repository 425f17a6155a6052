"""Tokens, and the bracket arithmetic that splits them."""

import re
import sys
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, compress
from operator import sub

from treebind.base.patterns import regex

Words = tuple[str, ...]

MAX_NESTING = 200
"""The deepest nesting of classes, template arguments, declarators or expressions that is read."""

_TOKEN = regex(
    r"""
      (?:u8|[uUL])?(?: R"(?P<delimiter>[^\s()\\]{0,16})\((?s:.*?)\)(?P=delimiter)"\w*
                     | "(?:[^"\\\n]|\\.)*"\w* | '(?:[^'\\\n]|\\.){1,12}' )
    | \n | (?:[^\W\d]|\$)[\w$]* | \.?\d(?:[eEpP][+-]|'\w|[\w.])*
    | :: | \.\.\. | ->\*? | \.\* | <=> | <<=? | >>= | && | \|\| | \+\+ | -- | [-+*/%&|^!=<>]= | \S
    """,
    re.VERBOSE,
)
# The same for text without quotes, which is most text, with the commonest tokens first.
_PLAIN_TOKEN = regex(
    r"\s*+([A-Za-z_][\w$]*+|[(),;{}]|::|\.?\d(?:[eEpP][+-]|[\w.])*|[\w$]+"
    r"|\.\.\.|->\*?|\.\*|<=>|<<=?|>>=|&&|\|\||\+\+|--|[-+*/%&|^!=<>]=|\S)"
)

_ONE_PLAIN_STRING = regex(r"""([^"']*+)(?<!\w)("[^"\\]*+")(?!\w)([^"']*+)""")
_RAW_STRING_OVER_ROWS = regex(r'R"([^\s()\\"]{0,16})\((?![^\n]*\)\1")')
_REMEMBERED_LINES = 1 << 17

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
_BRACKETS = OPENERS | CLOSERS
_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_STATEMENT_ENDS = CLOSERS | {";", ""}
POINTER_OPERATORS = frozenset({"*", "&", "&&", "^"})
STATEMENT_STARTS = frozenset({"namespace", "using", "template", "static_assert", "public", "protected", "private"})
_BEFORE_INNER_KEYWORDS = frozenset({"::", ",", ":", "<", ">", ".", "inline", "virtual"})
QUALIFIERS = frozenset({"const", "volatile"})
CLASS_KEYS = frozenset({"class", "struct", "union", "enum"})
FUNDAMENTAL = frozenset(
    {"void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "auto", "wchar_t"}
    | {"char8_t", "char16_t", "char32_t", "_Bool", "__int128", "__int64", "__float128", "_Float16", "__fp16"}
    | {"_Complex", "__complex__", "__signed__", "__signed"}
)
TYPE_OPERATORS = frozenset({"decltype", "__decltype", "typeof", "__typeof__", "__typeof", "_Atomic"})
CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"})
EXPRESSION_WORDS = CASTS | {"sizeof", "alignof", "true", "false", "nullptr", "new", "delete", "this", "throw", "NULL"}
KEYWORDS = (
    FUNDAMENTAL
    | QUALIFIERS
    | CLASS_KEYS
    | TYPE_OPERATORS
    | EXPRESSION_WORDS
    | {"typename", "template", "operator", "noexcept", "return", "namespace", "using", "typedef", "static", "inline"}
    | {"virtual", "explicit", "friend", "extern", "constexpr", "public", "protected", "private", "if", "else", "for"}
    | {"while", "do", "switch", "case", "default", "try", "catch"}
)


class TooDeepError(Exception):
    """Something is nested more than `MAX_NESTING` deep."""


class UnreadableError(Exception):
    """The declaration at hand cannot be read; the argument says why."""


class UnclosedError(UnreadableError):
    """A bracket is not closed in this text."""


class Tokens:
    """The tokens of a text, with their rows (from 0) and matching brackets. `>>` is two tokens."""

    __slots__ = ("_row_ends", "closers", "count", "words")

    def __init__(self, text: str | Words) -> None:
        self.words, self._row_ends = _split(text) if isinstance(text, str) else (list(text), [len(text)])
        self.count = len(self.words)
        self.closers = _match_brackets(self.words)
        self.words += [""] * 4  # Looking ahead never needs a bounds check.

    def row(self, index: int) -> int:
        return bisect_right(self._row_ends, index if index < self.count else self.count - 1)

    def row_start(self, row: int) -> int:
        """The index of the first token on this row or a later one."""
        return self._row_ends[row - 1] if row else 0

    def row_lengths(self, start: int, end: int) -> tuple[int, ...]:
        """How many of these tokens are on each of their rows but the last."""
        ends = self._row_ends[self.row(start) : self.row(end - 1)]
        return tuple(map(sub, ends, (start, *ends)))

    def after_group(self, index: int) -> int:
        """The index after the bracket that closes the one at `index`."""
        closer = self.closers.get(index)
        if closer is None:
            raise UnclosedError(f"'{self.words[index]}' is never closed")
        return closer + 1

    def find(self, index: int, stops: Words = (), limit: int = sys.maxsize) -> int:
        """The next stop that is outside every bracket, or else the end of the statement or of the enclosing group."""
        words = self.words
        while index < limit and (word := words[index]) not in stops and word not in _STATEMENT_ENDS:
            if word in OPENERS:
                index = self.after_group(index)
            elif word == "<" and words[index - 1].isidentifier() and 0 < (end := skip_angles(words, index)) <= limit:
                index = end
            else:
                index += 1
        return index

    def after_name(self, index: int) -> int:
        """The index after the qualified name, with its template arguments, that starts at `index` if any does."""
        words = self.words
        index += words[index] == "::"
        while is_name(words[index]):
            index += 1
            if words[index] == "<":
                index = skip_angles(words, index) or index
            if words[index] != "::":
                break
            index += 2 if words[index + 1] == "template" else 1
        return index

    def opens_declarator(self, index: int) -> bool:
        """Whether the parenthesis at `index` groups a declarator, as in `(*name)`, and is not a parameter list."""
        while self.words[index] == "(":
            index += 1
        end = self.after_name(index)
        return self.words[end] in POINTER_OPERATORS and (end == index or self.words[end - 1] == "::")

    def unexpected(self, index: int) -> UnreadableError:
        word = self.words[index]
        return UnreadableError(f"unexpected '{word[:40]}'" if word else "the text ends inside it")


class _Lines(dict[str, Words]):
    """The tokens of each line that was seen, and of each piece between its spaces. Headers repeat most of both."""

    def __missing__(self, line: str) -> Words:
        if len(self) > _REMEMBERED_LINES:
            self.clear()
        if '"' in line and (parts := _ONE_PLAIN_STRING.fullmatch(line)):
            words: Words = (*self[parts[1]], parts[2], *self[parts[3]])
        elif '"' in line or "'" in line:
            words = tuple([match[0] for match in _TOKEN.finditer(line)])
        elif " " in line:
            words = tuple(chain.from_iterable(map(self.__getitem__, line.split())))
        else:
            words = tuple(_PLAIN_TOKEN.findall(line.rstrip()))
        self[line] = words
        return words


_LINES = _Lines()


def _split(text: str) -> tuple[list[str], list[int]]:
    """The tokens, and for each row the count of those up to its end."""
    if 'R"' not in text or not _RAW_STRING_OVER_ROWS.search(text):
        rows = list(map(_LINES.__getitem__, text.split("\n")))
        return list(chain.from_iterable(rows)), list(accumulate(map(len, rows)))
    words: list[str] = []
    ends: list[int] = []
    for match in _TOKEN.finditer(text + "\n"):
        word = match[0]
        if word != "\n":
            words.append(word)
        ends += [len(words)] * word.count("\n")
    return words, ends


def _match_brackets(words: list[str]) -> dict[int, int]:
    """Braces outrank the other brackets, so that a stray parenthesis harms only its own block."""
    closers: dict[int, int] = {}
    stack: list[int] = []
    for index in compress(range(len(words)), map(_BRACKETS.__contains__, words)):
        word = words[index]
        if word in OPENERS:
            stack.append(index)
            continue
        if word == "}":
            while stack and words[stack[-1]] != "{":
                stack.pop()
        if stack and words[stack[-1]] == _OPENER_OF[word]:
            closers[stack.pop()] = index
    return closers


def tokenize(text: str) -> Words:
    return tuple(_split(text)[0])


def is_name(word: str) -> bool:
    return word not in KEYWORDS and (word.isidentifier() or ("$" in word and word.replace("$", "_").isidentifier()))


def starts_statement(words: Sequence[str], index: int) -> bool:
    """Whether this token cannot continue the declaration before it."""
    return words[index] in STATEMENT_STARTS and words[index - 1] not in _BEFORE_INNER_KEYWORDS


def skip_group(words: Sequence[str], start: int) -> int:
    """The index after the bracket that closes the one at `start`, or the end."""
    depth = 0
    for index in range(start, len(words)):
        word = words[index]
        if word in _BRACKETS:
            depth += 1 if word in OPENERS else -1
            if depth == 0:
                return index + 1
        elif not word:  # The padding after the last token.
            return index
    return len(words)


def skip_angles(words: Sequence[str], start: int, *, defaults: bool = False) -> int:
    """The index after the `>` that closes the `<` at `start`, or 0 if that is not a template's bracket.

    `defaults` allows `=`, as in a template's head.
    """
    end, unclosed = _scan_angles(words, start, defaults, ())
    if end or len(unclosed) > 8:
        return end
    # One of the inner brackets may be a comparison, as in `enable_if_t<N < 4, T>`.
    for comparison in unclosed:
        if end := _scan_angles(words, start, defaults, (comparison,))[0]:
            return end
    return 0


def _scan_angles(words: Sequence[str], start: int, defaults: bool, ignored: tuple[int, ...]) -> tuple[int, list[int]]:
    depth, index, count = 1, start + 1, len(words)
    inner: list[int] = []
    while index < count:
        word = words[index]
        if word == ">":
            depth -= 1
            if depth == 0:
                return index + 1, inner
        elif word == "<":
            before = words[index - 1]
            if index not in ignored and before.isidentifier() and before != "operator":
                depth += 1
                if depth > MAX_NESTING:
                    raise TooDeepError
                like_a_value = len(before) <= 2 or before.isupper() or before in ("value", "size")
                if like_a_value or (index + 1 < count and words[index + 1].isdigit()):
                    inner.append(index)
        elif word in OPENERS:
            index = skip_group(words, index) - 1
        elif word == ";" or word in CLOSERS or (word == "=" and not defaults):
            break
        index += 1
    return 0, inner


_SPLITTING = OPENERS | {",", "<"}


def split_commas(words: Words) -> list[Words]:
    """Split at the commas that are outside every bracket."""
    if "," not in words:
        return [words] if words else []
    parts = []
    start = resume = 0
    for index in compress(range(len(words)), map(_SPLITTING.__contains__, words)):
        if index < resume:
            continue
        word = words[index]
        if word == ",":
            parts.append(words[start:index])
            start = index + 1
        elif word != "<":
            resume = skip_group(words, index)
        elif index and words[index - 1].isidentifier():
            resume = skip_angles(words, index, defaults=words[index - 1] == "template")
    parts.append(words[start:])
    return parts


def find_outside(words: Sequence[str], wanted: frozenset[str] | Words, start: int = 0) -> int:
    """The index of the first wanted token that is outside every bracket, or the length."""
    index, count = start, len(words)
    while index < count:
        word = words[index]
        if word in wanted:
            return index
        if word in OPENERS:
            index = skip_group(words, index)
        elif word == "<" and index and words[index - 1].isidentifier():
            index = skip_angles(words, index, defaults=words[index - 1] == "template") or index + 1
        else:
            index += 1
    return count


_NO_SPACE_BEFORE = frozenset({",", ";", ")", "]", "}", ".", "->", "..."})
_NO_SPACE_AFTER = frozenset({"(", "[", "{", "::", ".", "->", "!", "~"})
_PREFIXES = frozenset({"-", "+", "*", "&", "++", "--"})


def join(words: Sequence[str]) -> str:
    """Tokens as text, spaced as a person would space them."""
    if len(words) == 1:
        return words[0]
    out: list[str] = []
    template_ends: set[int] = set()
    operand = False  # Whether the last token ends an operand or a type.
    tight = True
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        opens = word == "<" and before.isidentifier() and (end := _template_end(words, index)) > 0
        if opens:
            template_ends.add(end - 1)
        closes = index in template_ends
        in_type = word in ("*", "&", "&&") and "".join(words[index + 1 : index + 2]) in (">", ")", ",", "")
        attached = opens or closes or in_type or word in _NO_SPACE_BEFORE or word == before == ">"
        if word in OPENERS or word == "::":
            attached = operand and not (word == "::" and (before in KEYWORDS or before == ")"))
        if (not tight and not attached) or (before in _PREFIXES and word[:1] == before[0] and not in_type):
            out.append(" ")
        out.append(word)
        tight = opens or word in _NO_SPACE_AFTER or (word in _PREFIXES and not operand)
        operand = closes or in_type or word in CLOSERS or word[-1:].isalnum() or word[-1:] in "\"'_."
    return "".join(out)


def _template_end(words: Sequence[str], start: int) -> int:
    try:
        return skip_angles(words, start)
    except TooDeepError:
        return 0
