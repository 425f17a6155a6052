"""The order in which to read the inputs. They arrive sorted by name, which is not always an order that compiles."""

import os
from collections.abc import Mapping
from typing import TypeVar

from treebind.base.patterns import regex
from treebind.front.preprocess.outline import Outline
from treebind.front.preprocess.source import SourceFile
from treebind.front.preprocess.tokens import words_of

Node = TypeVar("Node")
_FRAGMENT = regex(r"[-_.](inl|impl|inc|ipp|tpp|tcc|def)(\.\w+)?$")
# One pattern a keyword, since a fixed start makes each search many times faster.
_DEFINITIONS = [
    regex(pattern)
    for pattern in (
        *(rf"{keyword}\s++(\w++)\s*+[{{:]" for keyword in ("struct", "class", "union", "enum")),
        r"define[ \t]++(\w+)",
        r"using\s++(\w++)\s*+=",
        r"typedef[^;{(]{0,200}[\s*](\w++);",
        r"\}[ \t]*+(\w++);",
    )
]


def reading_order(inputs: list[Outline]) -> list[SourceFile]:
    """Umbrella headers first, and those that they include last, so that each is read where its author meant it to be.

    A header that uses a macro or type of another, and does not include it, follows that one.
    """
    includes = _included_inputs(inputs)
    preferred = [outline.source for outline in sorted(inputs, key=lambda outline: _unfitness(outline, includes))]
    roots = _covering(preferred, includes)
    needs = _unstated_needs(roots) if len(roots) > 1 else {}
    ordered: dict[SourceFile, None] = {}
    entered = set()
    pending = roots[::-1]
    while pending:
        if pending[-1] in entered:
            ordered.setdefault(pending.pop())
        else:
            entered.add(pending[-1])
            pending += [need for need in reversed(needs.get(pending[-1], ())) if need not in entered]
    return [*ordered, *(source for source in preferred if source not in ordered)]


def _unfitness(outline: Outline, includes: dict[SourceFile, set[SourceFile]]) -> tuple[bool, bool, bool]:
    """Of headers that include each other, the one to start from is no fragment, and does not refuse to come first."""
    refuses = any(name == "error" and "directly" in operand for name, operand, _, _ in outline.directives)
    return refuses, is_fragment(outline.source.path), not includes[outline.source]


def is_fragment(path: str) -> bool:
    return bool(_FRAGMENT.search(path))


def _covering(preferred: list[SourceFile], includes: dict[SourceFile, set[SourceFile]]) -> list[SourceFile]:
    """The fewest files that reach all the others: the first of each cycle that nothing outside it includes."""
    seen: set[SourceFile] = set()
    starts = [source for source in preferred if closure(source, includes, seen)]
    seen.clear()
    return [source for source in reversed(starts) if closure(source, includes, seen)][::-1]


def closure(start: Node, edges: Mapping[Node, set[Node]], seen: set[Node]) -> list[Node]:
    """All that `start` leads to, itself included, and that is not yet in `seen`. It is added to that."""
    found = [] if start in seen else [start]
    seen.add(start)
    for node in found:
        fresh = edges.get(node, set()) - seen
        seen |= fresh
        found += fresh
    return found


def defined_names(source: SourceFile) -> list[str]:
    """The macros and types that a file appears to define."""
    return [name for pattern in _DEFINITIONS for name in pattern.findall(source.code)]


def _included_inputs(inputs: list[Outline]) -> dict[SourceFile, set[SourceFile]]:
    """For each input, the other inputs that its `#include` lines appear to name."""
    by_name: dict[str, list[SourceFile]] = {}
    for outline in inputs:
        by_name.setdefault(os.path.basename(outline.source.path), []).append(outline.source)
    return {
        outline.source: {
            other
            for name in outline.included_names
            for other in by_name.get(name.rpartition("/")[2], ())
            if other is not outline.source and other.path.endswith("/" + name.rpartition("./")[2])
        }
        for outline in inputs
    }


def _unstated_needs(sources: list[SourceFile]) -> dict[SourceFile, list[SourceFile]]:
    providers: dict[str, set[int]] = {}
    for index, source in enumerate(sources):
        for name in defined_names(source):
            providers.setdefault(name, set()).add(index)
    sole = {name: found.pop() for name, found in providers.items() if len(found) == 1}
    return {
        source: [sources[index] for index in sorted({sole[word] for word in words_of(source.code) if word in sole})]
        for source in sources
    }
