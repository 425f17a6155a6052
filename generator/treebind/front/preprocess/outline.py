"""The directives of one file, with each conditional linked to its next branch so that skipping costs nothing."""

from collections.abc import Iterator

from treebind.base.diagnostics import TreebindError
from treebind.base.patterns import regex
from treebind.front.preprocess import limits
from treebind.front.preprocess.source import SourceFile

_AFTER_HASH = r"[ \t\r]*+(\w*+)[ \t\r]*+([^\n]*+)"
_DIRECTIVE = regex("#" + _AFTER_HASH)
_DIRECTIVE_OR_DIGRAPH = regex("(?:#|%:)" + _AFTER_HASH)
_PRAGMA_ONCE = regex(r'_Pragma\s*\(\s*"once"\s*\)')
_UNDEFINED = regex(r"(?:ifndef|if !\s*defined)[\s(]+([\w$]+)")
_GUARD_WITHIN = 20
OPENING = frozenset({"if", "ifdef", "ifndef"})
INCLUDES = frozenset({"include", "include_next", "import"})
BRANCHES = frozenset({"elif", "elifdef", "elifndef", "else"})


Directive = tuple[str, str, int, int]
"""Its name, the rest of its line, and the offsets of the line feeds around it. A plain tuple is far quicker to make."""


def _find_directives(code: str) -> list[Directive]:
    directives = []
    for match in (_DIRECTIVE_OR_DIGRAPH if "%" in code and "%:" in code else _DIRECTIVE).finditer(code):
        sign, end = match.span()
        start = code.rfind("\n", 0, sign)
        if start == sign - 1 or code[start:sign].isspace():
            directives.append((match[1], match[2], start, end))
    return directives


class Outline:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.directives = _find_directives(source.code)
        self.next_branch = self._link_branches()
        self.guard = self._find_guard()
        """A macro whose being defined makes the whole file empty."""
        self.is_once = "_Pragma" in source.code and any(
            source.code[match.start() - 1] == "\n" for match in _PRAGMA_ONCE.finditer(source.code)
        )

    def _link_branches(self) -> dict[int, int]:
        links = {}
        opened: list[int] = []
        for index, (name, _, _, _) in enumerate(self.directives):
            if name in OPENING:
                opened.append(index)
                if len(opened) > limits.CONDITIONAL_DEPTH:
                    message = f"conditionals nest more than {limits.CONDITIONAL_DEPTH:,} deep"
                    raise self._error("conditional-depth-limit", message, index, "")
            elif name == "endif" or name in BRANCHES:
                if not opened:
                    raise self._error("unbalanced-conditional", f"#{name} without #if", index, "remove it")
                if name != "endif" and self.directives[opened[-1]][0] == "else":
                    raise self._error("unbalanced-conditional", f"#{name} after #else", index, "add the missing #endif")
                links[opened.pop()] = index
                if name != "endif":
                    opened.append(index)
        if opened:
            message = f"unterminated conditional: this #{self.directives[opened[-1]][0]} has no #endif"
            raise self._error("unterminated-conditional", message, opened[-1], "add #endif")
        return links

    def _find_guard(self) -> str | None:
        if self.next_branch.get(0) != len(self.directives) - 1:
            return None
        (name, operand, start, _), end = self.directives[0], self.directives[-1][3]
        is_whole = self.source.code[: start + 1].isspace() and self.source.code[end:].isspace()
        return operand.strip() if name == "ifndef" and is_whole else None

    @property
    def guard_names(self) -> Iterator[str]:
        """Names that are tested for and at once defined, by a conditional around all the text and more besides."""
        code, directives = self.source.code, self.directives
        for index, (name, operand, start, _) in enumerate(directives[:_GUARD_WITHIN]):
            if not (name in OPENING and (test := _UNDEFINED.match(f"{name} {operand}"))):
                continue
            following, rest, _, defined_at = directives[index + 1]
            closing, _, before_closing, end = directives[self.next_branch[index]]
            if (following, rest.split()[:1], closing) == ("define", [test[1]], "endif"):
                is_whole = not _DIRECTIVE.sub("", code[:start] + code[end:]).strip()
                if is_whole and code[defined_at:before_closing].strip():
                    yield test[1]

    def _error(self, code: str, message: str, index: int, fix: str) -> TreebindError:
        return TreebindError(code, message, self.source.location(self.directives[index][2] + 1), fix)

    @property
    def included_names(self) -> list[str]:
        """What its `#include` lines name, active or not."""
        return [operand.strip()[1:-1] for name, operand, _, _ in self.directives if name in INCLUDES]
