"""One file after the first phases of translation: spliced, and with comments taken out.

Rows are kept. A line end that does not end a logical line (a splice, or one inside a comment or a raw string) is held
as a carriage return, the *soft* line end, so that a directive always runs to the next line feed.
"""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from treebind.base.diagnostics import Location, TreebindError
from treebind.base.once import cached_property
from treebind.base.patterns import regex

# Each alternative starts with a fixed character, which lets the regular expression engine skip ahead quickly.
RAW_STRING = r'"(?<=R")(?<![^\WuUL8]R")(?P<fence>[^\s()\\"]{0,16})\((?s:.*?)(?:\)(?P=fence)"|\Z)'
STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?'
# An apostrophe between two digits is a separator, unless it opens a literal such as u8'a'.
CHARACTER = r"'(?:(?<![0-9a-fA-F]')|(?![0-9a-fA-F])|(?=.'(?![0-9a-fA-F])))[^'\\\n]*+(?:\\.[^'\\\n]*+)*+'?"
LITERAL = f"{RAW_STRING}|{STRING}|{CHARACTER}"

_COMMENT_OR_LITERAL = regex(rf"//[^\n]*|/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?|{LITERAL}")
_SPLICE = regex(r"\\[ \t]*\n")
_SPLICE_IN_TOKEN = regex(r"\r(?<=\S\r)\r*+\S[\S\r]*")
_CONTROLS = regex("[\x01\x0b\x0c\x1a]")


class Comment(NamedTuple):
    line: int
    end_line: int
    text: str
    """As written, with its `//` or `/* */`."""
    trailing: bool
    """Whether code precedes it on its first line."""


def _defer_line_ends(text: str) -> str:
    return text.replace("\r", "") + "\r" * text.count("\r")


class SourceFile:
    """`code` starts with a line feed of its own, so that every logical line follows one."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = _CONTROLS.sub(" ", text) if any(code in text for code in "\x01\x0b\x0c\x1a") else text
        self.code = _COMMENT_OR_LITERAL.sub(self._without_comment, self._spliced())

    def _spliced(self) -> str:
        text = f"\n{self.text}\n"
        text, count = _SPLICE.subn("\r", text) if "\\" in text else (text, 0)
        return _SPLICE_IN_TOKEN.sub(lambda match: _defer_line_ends(match[0]), text) if count else text

    def _without_comment(self, match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == "/":
            if found[1] == "/":
                return "\r" * found.count("\r")
            if len(found) < 4 or not found.endswith("*/"):
                raise self._unterminated("comment", "*/", match)
            return " " + "\r" * (found.count("\n") + found.count("\r"))
        if match.lastindex:
            if not found.endswith(closing := f'){match[1]}"'):
                raise self._unterminated("raw string", closing, match)
            return found.replace("\r", "\\\r").replace("\n", "\r")
        return _defer_line_ends(found) if "\r" in found else found

    def _unterminated(self, what: str, closing: str, match: re.Match[str]) -> TreebindError:
        location = Location(self.path, count_rows(match.string, 0, match.start()))
        return TreebindError(
            "unterminated-" + what.replace(" ", "-"), f"unterminated {what}", location, f"add {closing}"
        )

    @cached_property
    def _row_starts(self) -> list[int]:
        return list(accumulate(len(row) + 1 for row in self.code.replace("\r", "\n").split("\n")))

    def line_at(self, offset: int) -> int:
        """The line of an offset into `code`."""
        return bisect_right(self._row_starts, offset)

    def offset_of(self, line: int) -> int:
        """Where a line starts in `code`; its end, for a line past the last."""
        return min(self._row_starts[min(max(line, 1), len(self._row_starts)) - 1], len(self.code))

    def location(self, offset: int) -> Location:
        return Location(self.path, self.line_at(offset))

    @cached_property
    def comments(self) -> tuple[Comment, ...]:
        """Every comment, those in inactive text too, in order."""
        text = self._spliced()
        comments = []
        line = position = 0
        trailing = False
        for match in _COMMENT_OR_LITERAL.finditer(text):
            start, end = match.span()
            if text[start] != "/":
                continue
            before = text[position:start].replace("\r", "\n")
            _, line_end, lead = before.rpartition("\n")
            trailing = bool(lead.strip()) or (trailing and not line_end)
            first = line + before.count("\n")
            written = match[0].replace("\r", "\\\n")
            line = first + written.count("\n")
            comments.append(Comment(first, line, written, trailing))
            position = end
        return tuple(comments)


def count_rows(text: str, start: int, end: int) -> int:
    return text.count("\n", start, end) + text.count("\r", start, end)
