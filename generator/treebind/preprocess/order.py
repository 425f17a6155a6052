"""The order in which to read the inputs. They arrive sorted by name, which is not always an order that compiles."""

import os
import re

from treebind.preprocess.outline import Outline
from treebind.preprocess.source import SourceFile
from treebind.preprocess.tokens import words_of

# One pattern a keyword, since a fixed start makes each search many times faster.
_DEFINITIONS = [
    re.compile(pattern)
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
    included = set().union(*includes.values())
    roots = sorted((source for source in includes if source not in included), key=lambda source: not includes[source])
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
    return [*ordered, *(source for source in includes if source in included)]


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
        for pattern in _DEFINITIONS:
            for name in pattern.findall(source.code):
                providers.setdefault(name, set()).add(index)
    sole = {name: found.pop() for name, found in providers.items() if len(found) == 1}
    return {
        source: [sources[index] for index in sorted({sole[word] for word in words_of(source.code) if word in sole})]
        for source in sources
    }
