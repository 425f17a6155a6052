"""The directives of one file, with each conditional linked to its next branch so that skipping costs nothing."""

import re
from typing import NamedTuple

from treebind.diagnostics import TreebindError
from treebind.preprocess import limits
from treebind.preprocess.source import SourceFile

_DIRECTIVE = re.compile(r"\n[ \t\r]*+(?:#|%:)[ \t\r]*+(\w*+)[ \t\r]*+([^\n]*+)")
_PRAGMA_ONCE = re.compile(r'_Pragma\s*\(\s*"once"\s*\)')
OPENING = frozenset({"if", "ifdef", "ifndef"})
BRANCHES = frozenset({"elif", "elifdef", "elifndef", "else"})


class Directive(NamedTuple):
    name: str
    operand: str
    start: int
    """The offset of the line feed before it."""
    operand_start: int
    end: int


class Outline:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.directives = [
            Directive(match[1], match[2], match.start(), match.start(2), match.end())
            for match in _DIRECTIVE.finditer(source.code)
        ]
        self.next_branch = self._link_branches()
        self.is_once = "_Pragma" in source.code and any(
            source.code[match.start() - 1] == "\n" for match in _PRAGMA_ONCE.finditer(source.code)
        )

    def _link_branches(self) -> dict[int, int]:
        links = {}
        opened: list[int] = []
        for index, directive in enumerate(self.directives):
            name = directive.name
            if name in OPENING:
                opened.append(index)
                if len(opened) > limits.CONDITIONAL_DEPTH:
                    message = f"conditionals nest more than {limits.CONDITIONAL_DEPTH:,} deep"
                    raise self._error("conditional-depth-limit", message, index, "")
            elif name == "endif" or name in BRANCHES:
                if not opened:
                    raise self._error("unbalanced-conditional", f"#{name} without #if", index, "remove it")
                if name != "endif" and self.directives[opened[-1]].name == "else":
                    raise self._error("unbalanced-conditional", f"#{name} after #else", index, "add the missing #endif")
                links[opened.pop()] = index
                if name != "endif":
                    opened.append(index)
        if opened:
            message = f"unterminated conditional: this #{self.directives[opened[-1]].name} has no #endif"
            raise self._error("unterminated-conditional", message, opened[-1], "add #endif")
        return links

    def _error(self, code: str, message: str, index: int, fix: str) -> TreebindError:
        return TreebindError(code, message, self.source.location(self.directives[index].operand_start), fix)

    @property
    def included_names(self) -> list[str]:
        """What its `#include` lines name, active or not."""
        return [d.operand.strip()[1:-1] for d in self.directives if d.name in ("include", "include_next", "import")]
