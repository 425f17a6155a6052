"""Follows the directives of the inputs and all that they include, and notes which text is active."""

import os
import re
from collections import defaultdict

from msgspec import Struct

from treebind.base.diagnostics import Diagnostic, Diagnostics, Location, TreebindError
from treebind.base.patterns import regex
from treebind.front.preprocess import limits, platform
from treebind.front.preprocess.conditions import ConditionError, evaluate
from treebind.front.preprocess.expansion import Expander
from treebind.front.preprocess.files import Files, Found
from treebind.front.preprocess.hidden import revealed
from treebind.front.preprocess.macros import Macro, MacroError, MacroTable
from treebind.front.preprocess.outline import BRANCHES, INCLUDES, OPENING, Outline
from treebind.front.preprocess.output import Chunk, Span
from treebind.front.preprocess.source import SourceFile
from treebind.front.preprocess.tokens import IDENTIFIER, tokenize, words_of

_NAME = regex(IDENTIFIER)
_TEXT = regex(r"\S")
_HEADER = r'(?:<([^<>]+)>|"([^"]+)")'
_HEADER_NAME = regex(_HEADER)
_DEFINED = regex(r"\bdefined(?:\s*\(\s*([\w$]+)\s*\)|\s+([\w$]+))")
_HAS_INCLUDE = regex(rf"\b__has_include(_next)?\s*\(\s*{_HEADER}\s*\)")
_HAS_FEATURE = regex(r"\b(__has_(?:cpp_attribute|c_attribute|attribute|builtin))\s*\(([\w\s:]*)\)")
_MACRO_PRAGMA = regex(r'(push|pop)_macro\s*\(\s*"([\w$]+)"')
_IGNORED = frozenset({"endif", "line", "ident", "sccs", "assert", "unassert", "warning", ""})


class _Visit(Struct):
    """One inclusion of a file."""

    outline: Outline
    search_position: int
    number: int
    parent: int
    is_repeat: bool
    next_directive: int = 0
    text_start: int = 0
    chunk: Chunk | None = None


class DirectiveReader:
    def __init__(
        self,
        files: Files,
        inputs: dict[SourceFile, Outline],
        diagnostics: Diagnostics,
        shared_outlines: dict[SourceFile, Outline] | None = None,
    ) -> None:
        self.macros = MacroTable()
        self.chunks: list[Chunk] = []
        self.visited: set[SourceFile] = set()
        self.inclusions: list[tuple[SourceFile, int, int]] = []
        """For each visit: its file, the visit that included it or -1, and how many chunks came before it."""
        self.includes: defaultdict[str, set[str]] = defaultdict(set)
        self.missing: dict[str, None] = {}
        self.inactive: list[tuple[str, Location]] = []
        """The branches of inputs that are left out, where a missing include may be the cause."""
        self.refusing: set[SourceFile] = set()
        """The files given to `read` that ran into `#error`."""
        self.stopped: dict[SourceFile, Diagnostic] = {}
        """Those of them for which no missing include can be to blame."""
        self._files = files
        self._inputs = inputs
        self._diagnostics = diagnostics
        self._expander = Expander(self.macros.current.keys(), self.macros.current.get, self._here)
        self._outlines = dict(inputs) if shared_outlines is None else shared_outlines
        self._angled: dict[str, tuple[SourceFile, int]] = {}
        self._once: set[SourceFile] = set()
        self._saved: dict[str, list[Macro | None]] = {}
        self._stack: list[_Visit] = []
        self._repeated_steps = 0

    def read(self, source: SourceFile) -> None:
        self._enter(source, -1)
        while self._stack:
            self._advance(self._stack[-1])

    def is_guarded(self, source: SourceFile) -> bool:
        """Whether including a file that was visited would add nothing now."""
        return source in self._once or self._outlines[source].guard in self.macros.current

    def _enter(self, source: SourceFile, search_position: int) -> None:
        if len(self._stack) >= limits.INCLUDE_DEPTH:
            raise self._too_deep(source)
        if source not in self._outlines:
            self._outlines[source] = Outline(source)
        outline = self._outlines[source]
        if outline.is_once:
            self._once.add(source)
        parent = self._stack[-1].number if self._stack else -1
        self._stack.append(_Visit(outline, search_position, len(self.inclusions), parent, source in self.visited))
        self.inclusions.append((source, parent, len(self.chunks)))
        self.visited.add(source)

    def _advance(self, visit: _Visit) -> None:
        """Go on in a file until it ends, or includes another."""
        source, directives = visit.outline.source, visit.outline.directives
        while visit.next_directive < len(directives):
            name, operand, start, end = directives[visit.next_directive]
            if start > visit.text_start:
                self._add_text(visit, start)
            visit.next_directive += 1
            visit.text_start = end
            if visit.is_repeat:
                self._count_repeated_step()
            if name == "define" and (match := _NAME.match(operand)):
                definition = revealed(match[0], operand[match.end() :], source.code)
                self.macros.set(match[0], Macro(match[0], definition, source, end - len(operand)))
            elif name in OPENING or name in BRANCHES:
                self._choose_branch(visit, already_chosen=name in BRANCHES)
            elif name in INCLUDES:
                if self._include(source, name, operand):
                    return
            elif name not in _IGNORED:
                self._run_other(source, name, operand.replace("\r", " ").strip())
        self._add_text(visit, len(source.code))
        self._stack.pop()

    def _add_text(self, visit: _Visit, end: int) -> None:
        source = visit.outline.source
        if not _TEXT.search(source.code, visit.text_start, end):
            return
        if visit.is_repeat:
            self._count_repeated_step(10 + (end - visit.text_start) // 50)
        if visit.chunk is None or visit.chunk is not self.chunks[-1]:
            visit.chunk = Chunk(len(self.chunks), source, source in self._inputs, visit.number, visit.parent, [])
            self.chunks.append(visit.chunk)
        visit.chunk.spans.append(Span(visit.text_start + 1, end, self.macros.version))

    def _choose_branch(self, visit: _Visit, already_chosen: bool) -> None:
        directives, index = visit.outline.directives, visit.next_directive - 1
        source, start = visit.outline.source, directives[index][2]
        while directives[index][0] != "endif" and (already_chosen or not self._holds(*directives[index][:2])):
            index = visit.outline.next_branch[index]
            visit.next_directive = index + 1
        visit.text_start = directives[index][3]
        if self.missing and source in self._inputs and not visit.is_repeat and directives[index][2] > start:
            self.inactive.append((source.code[start : directives[index][2]], source.location(start + 1)))

    def _holds(self, name: str, operand: str) -> bool:
        if name == "else":
            return True
        try:
            if name.endswith("def"):
                if not (match := _NAME.match(operand)):
                    raise ConditionError("it needs a macro's name")
                return (match[0] in self.macros.current) != name.endswith("ndef")
            expression = self._answer_queries(operand)
            if not self.macros.current.keys().isdisjoint(words_of(expression)):
                expression = self._answer_queries(self._expander.expand(tokenize(expression)))
            if "__has_" in expression:
                expression = _HAS_FEATURE.sub(lambda match: f" {platform.feature(match[1], match[2])} ", expression)
            holds, undefined_calls = evaluate(expression)
        except (ConditionError, MacroError) as error:
            self._diagnostics.warn("bad-condition", f"this #{name} is taken as false: {error}", self._here())
            return False
        if self._stack[-1].outline.source in self._inputs:
            for call in undefined_calls:
                fix = f"add the -I that defines it, or -D'{call}(...)=1'"
                self._diagnostics.note("undefined-macro", f"undefined '{call}()' is taken as 0", self._here(), fix)
        return holds

    def _answer_queries(self, expression: str) -> str:
        """Replace the operators whose operands are not expanded."""
        if "defined" in expression:
            macros = self.macros.current
            expression = _DEFINED.sub(lambda match: " 1 " if (match[1] or match[2]) in macros else " 0 ", expression)
        if "__has_include" in expression:
            expression = _HAS_INCLUDE.sub(self._has_include, expression)
        return expression

    def _has_include(self, match: re.Match[str]) -> str:
        found = self._find(match[2], match[3], bool(match[1]))
        self._files.note_probe(match[2] or match[3], self._stack[-1].outline.source.path if match[3] else None, found)
        return " 1 " if found and platform.is_available(found.path) else " 0 "

    def _find(self, angled: str | None, quoted: str | None, is_next: bool) -> Found | None:
        visit = self._stack[-1]
        name = angled or quoted or ""
        if is_next:
            return self._files.find(name, None, visit.search_position + 1)
        return self._files.find(name, visit.outline.source.path if quoted else None)

    def _include(self, includer: SourceFile, name: str, operand: str) -> bool:
        """Whether a file was entered."""
        target = self._angled.get(operand) if name == "include" else None
        if target is None:
            if not (found := self._resolve(includer, name, operand)):
                return False
            target = self._files.read(found.path, self._here), found.position
            if name == "include" and operand.startswith("<"):
                self._angled[operand] = target
        source = target[0]
        self.includes[includer.path].add(source.path)
        if source in self.visited and (self.is_guarded(source) or name == "import"):
            return False
        self._enter(*target)
        return True

    def _resolve(self, includer: SourceFile, name: str, operand: str) -> Found | None:
        try:
            match = _HEADER_NAME.match(operand) or _HEADER_NAME.match(self._expander.expand(tokenize(operand)))
            if not match:
                raise MacroError(f"'{operand.strip()}' gives neither <file> nor \"file\"")
        except MacroError as error:
            self._diagnostics.warn("bad-include", f"this #{name} is skipped: {error}", self._here())
            return None
        found = self._find(match[1], match[2], name == "include_next")
        if found is None:
            self._report_missing(match[1] or match[2], includer.path)
        return found

    def _report_missing(self, name: str, includer: str) -> None:
        if name in self.missing or includer.startswith(platform.BUILT_IN):
            return
        self.missing[name] = None
        folder, fix = includer, "add its folder with -I"
        while folder != (folder := os.path.dirname(folder)):
            if os.path.isfile(os.path.join(folder, name)):
                fix = f"add -I{folder}"
                break
        self._diagnostics.warn("missing-include", f"cannot find the include '{name}'", self._here(), fix)

    def _run_other(self, source: SourceFile, name: str, operand: str) -> None:
        if name == "undef" and (match := _NAME.match(operand)):
            self.macros.set(match[0], None)
        elif name == "pragma":
            if operand == "once":
                self._once.add(source)
            elif match := _MACRO_PRAGMA.match(operand):
                saved = self._saved.setdefault(match[2], [])
                if match[1] == "push":
                    saved.append(self.macros.current.get(match[2]))
                elif saved:
                    self.macros.set(match[2], saved.pop())
        elif name == "error":
            fix = "a compiler stops here; check the -I, -D and --std flags"
            stop = Diagnostic("warning", "error-directive", f"#error {operand}", self._here(), fix)
            self._diagnostics.add(stop)
            self.refusing.add(root := self._stack[0].outline.source)
            if not self.missing:
                self.stopped.setdefault(root, stop)
        elif not name.isdigit():
            problem = "needs a macro's name" if name in ("define", "undef") else "is not a directive"
            self._diagnostics.warn("bad-directive", f"#{name} {problem}, and is skipped", self._here())

    def _here(self) -> Location:
        visit = self._stack[-1]
        return visit.outline.source.location(visit.outline.directives[visit.next_directive - 1][2] + 1)

    def _count_repeated_step(self, steps: int = 1) -> None:
        self._repeated_steps += steps
        if self._repeated_steps > limits.REPEATED_STEPS:
            message = f"files are included again and again, past the limit of {limits.REPEATED_STEPS:,} steps"
            location = Location(self._stack[-1].outline.source.path)
            raise TreebindError("include-count-limit", message, location, "add #pragma once")

    def _too_deep(self, source: SourceFile) -> TreebindError:
        chain = [visit.outline.source for visit in self._stack]
        if source not in chain:
            message = f"includes nest more than {limits.INCLUDE_DEPTH} deep"
            return TreebindError("include-depth-limit", message, self._here())
        start = len(chain) - 1 - chain[::-1].index(source)
        cycle = " -> ".join(os.path.basename(file.path) for file in (*chain[start:], source))
        message = f"include cycle, past the depth limit of {limits.INCLUDE_DEPTH}: {cycle}"
        return TreebindError("include-cycle", message, self._here(), "add #pragma once or an include guard")
