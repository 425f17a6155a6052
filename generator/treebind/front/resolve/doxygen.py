"""Turns comments into readable prose, with Doxygen's commands laid out as Google-style sections."""

import re
import textwrap
from functools import lru_cache
from typing import Literal

from treebind.base.patterns import regex
from treebind.model.declarations import Doc

Direction = Literal["in", "out", "inout"]

_OPENER = regex(r"/(?:/+!?|\*+!?)<?")
_STAR = regex(r"^[ \t]*\*+(?!\w)")
_SEPARATOR = regex(r"[-=*/_#~+^.]{4,}[-=*/_#~+^.\s]*")
_RULING = frozenset("-=*/#~")
_DECORATED = regex(r"^\s*[-=*/#~]{4,}\s*|\s*[-=*/#~]{4,}$")
_LICENCE = regex(r"copyright\s*(?:\(c\)|©|\d{4})|SPDX-License|all rights reserved|licensed under", re.IGNORECASE)
_NOT_ABOUT_IT = regex(r"[@\\](?:file|mainpage|page|defgroup|addtogroup|name)\b")
_NOT_PROSE = regex(r"NOLINT|clang-format o|cppcheck-|IWYU pragma|namespace\b[\w: ]*$|[@\\][a-z]\w*(?:\{[^}]*\})?$")
"""Notes for tools, and a project's own Doxygen command alone on its line."""
_COMMAND = regex(r"[@\\]([a-z]+|[{}])(?![\w:\\])(?:\s*\[([a-z, ]*)\])?[ \t]*")
_PARAMETER = regex(r"((?:[\w.]|::)+(?:,\w+)*)[ \t]*(?:[-:](?!\S))?[ \t]*(.*)")
_INLINE_CODE = regex(r"(?<![\w\\:])[@\\][cp] +([^\s,;]*[^\s,;.:)]|\w+\(\))")
_INLINE_PLAIN = regex(
    r"(?<![\w\\:])[@\\](?:(?:a|b|e|em|ref|link) +|(?:endlink|n)\b(?!\S)|f[$\[\]])|(?<![\w>:])::(?=[a-zA-Z])"
    r"|</?(?:b|i|em|p|br|ul|ol|strong|sub|sup|pre|a(?: href=[^>]*)?)/?>|</li>"
)
_ENTITY = regex(r"&((?:minus|deg|plusmn|times|infin|le|ge|ne|lt|gt|amp|[mn]dash|nbsp|pi|alpha|beta|phi|theta);)")
_HTML_CODE = regex(r"</?(?:code|tt)>")

_SECTIONS = (
    {"param": "Args", "tparam": "Template parameters"}
    | dict.fromkeys(("return", "returns", "result", "retval"), "Returns")
    | dict.fromkeys(("throw", "throws", "exception"), "Raises")
)
_LABELS = (
    {name: name.capitalize() for name in ("note", "warning", "attention", "deprecated", "since", "todo", "bug")}
    | {"see": "See also", "sa": "See also", "remark": "Note", "remarks": "Note"}
    | {"pre": "Precondition", "post": "Postcondition", "invariant": "Invariant"}
)
_PLAIN = frozenset({"brief", "short", "details", "par"})
_DROPPED = frozenset(
    {"ingroup", "{", "}", "class", "struct", "enum", "fn", "typedef", "var", "def", "author", "authors", "date"}
    | {"internal", "endinternal", "cond", "endcond", "relates", "overload", "anchor", "hideinitializer", "headerfile"}
)
_DIRECTIONS: dict[str, Direction] = {"in": "in", "out": "out", "in,out": "inout", "out,in": "inout", "inout": "inout"}


def is_doc_comment(text: str) -> bool:
    return text.startswith(("///", "//!", "/**", "/*!")) and not text.startswith(("////", "/***", "/**/"))


def is_member_comment(text: str) -> bool:
    """Whether it describes what comes before it."""
    return text.startswith(("///<", "//!<", "/**<", "/*!<"))


@lru_cache(4096)
def read_doc(comments: tuple[str, ...]) -> Doc:
    kept = [text for text in comments if not _NOT_ABOUT_IT.search(text)]
    lines = _lines(kept)
    if _LICENCE.search(" ".join(lines)):
        lines = [line for line in lines if "@treebind" in line]
    page = _Page()
    for line in lines:
        page.add(line)
    return Doc(page.text(), tuple(page.directions), tuple(page.rules))


def _lines(comments: list[str]) -> list[str]:
    """The text without comment markers or common indentation."""
    lines: list[str] = []
    run: list[str] = []
    for written in comments:
        comment = written.replace("\r", "\n").expandtabs(4)
        if comment.startswith("//"):
            run += (_OPENER.sub("", line.lstrip(), count=1) for line in comment.split("\n"))
            continue
        first, *rest = _OPENER.sub("", comment.removesuffix("*/"), count=1).rstrip("* ").split("\n")
        if all(_STAR.match(line) for line in rest if line.strip()):
            rest = [_STAR.sub("", line) for line in rest]
        lines += (*_dedent(run), first.strip(), *_dedent(rest))
        run = []
    return lines + _dedent(run)


def _dedent(lines: list[str]) -> list[str]:
    lines = ["" if _SEPARATOR.fullmatch(line.strip()) else line.rstrip() for line in lines]
    return [line.lstrip() for line in lines] if len(lines) < 2 else textwrap.dedent("\n".join(lines)).split("\n")


class _Page:
    def __init__(self) -> None:
        self.body: list[str] = []
        self.sections: dict[str, list[str]] = {}
        self.directions: list[tuple[str, Direction]] = []
        self.rules: list[str] = []
        self.section: list[str] | None = None
        self.indent = ""
        self.verbatim = False

    def add(self, line: str) -> None:
        stripped = line.strip()
        if not stripped:
            self.section = None
            self.body.append("")
            return
        if "@treebind" in line:
            line, _, rule = line.partition("@treebind")
            self.rules.append(rule.strip())
            if not (stripped := line.strip()):
                return
        command = _COMMAND.match(stripped) if stripped[:1] in ("@", "\\") else None
        if command and command[1] in ("code", "verbatim", "endcode", "endverbatim"):
            self.verbatim, self.section = not command[1].startswith("end"), None
            self.body.append("")
        elif self.verbatim:
            self.body.append(f"    {line}")
        elif not (command and self._command(command[1], command[2] or "", stripped[command.end() :])):
            self._add_prose(line, stripped)

    def _add_prose(self, line: str, stripped: str) -> None:
        if _NOT_PROSE.match(stripped):
            return
        if self.section is not None:
            self.section.append(self.indent + _inline(stripped))
        else:
            ruled = stripped[0] in _RULING or stripped[-1] in _RULING
            self.body.append(_inline(_DECORATED.sub("", line) if ruled else line))

    def _command(self, name: str, option: str, rest: str) -> bool:
        rest = _inline(rest)
        if name in _SECTIONS:
            self.section, self.indent = self.sections.setdefault(_SECTIONS[name], []), "    "
            if _SECTIONS[name] != "Returns" and (entry := _PARAMETER.match(rest)):
                rest, self.indent = f"{entry[1]}: {entry[2]}".rstrip(), "        "
                if direction := _DIRECTIONS.get(option.replace(" ", "")):
                    self.directions += ((parameter, direction) for parameter in entry[1].split(","))
            if rest:
                self.section.append(f"    {rest}")
        elif name in _LABELS:
            self.section = None
            self.body += ("", f"{_LABELS[name]}: {rest}")
        elif name in _PLAIN or name in ("li", "arg"):
            self.section = None
            self.body.append(rest if name in _PLAIN else f"- {rest}")
        return name in _SECTIONS or name in _LABELS or name in _PLAIN or name in _DROPPED or name in ("li", "arg")

    def text(self) -> str:
        lines = self.body
        for title, entries in self.sections.items():
            lines += ("", f"{title}:", *entries) if entries else ()
        return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip("\n")


def _inline(text: str) -> str:
    if "&" in text and _ENTITY.search(text):
        from html.entities import html5

        text = _ENTITY.sub(lambda match: html5.get(match[1], match[0]), text)
    if "\\" not in text and "@" not in text and "<" not in text and "::" not in text:
        return text
    text = _HTML_CODE.sub("`", _INLINE_CODE.sub(r"`\1`", text)).replace("<li>", "- ")
    return _INLINE_PLAIN.sub("", text)
