"""An order for the inputs that does not depend on the order in which they were named, or on where the checkout is."""

import os
import re

from treebind.preprocess.files import Files
from treebind.preprocess.outline import Outline
from treebind.preprocess.source import SourceFile
from treebind.preprocess.tokens import words_of

_PROVIDED = re.compile(
    r"\n[ \t]*#[ \t]*define[ \t]+(\w+)|\b(?:struct|class|union|enum)\s+(\w+)\s*[{:]|\busing\s+(\w+)\s*="
    r"|\btypedef\b[^;{(]{0,200}?(\w+)\s*;|\}\s*(\w+)\s*;"
)


def canonical_order(inputs: tuple[str, ...]) -> tuple[str, ...]:
    """By name, with umbrella headers first, and each header after those whose names it uses without including them."""
    if len(inputs) < 2:
        return inputs
    files = Files((), ())
    by_name = sorted(inputs, key=lambda path: path.split(os.sep)[::-1])
    sources = list(dict.fromkeys(map(files.read, by_name)))
    includes = included_inputs([Outline(source) for source in sources])
    included = set().union(*includes.values())
    sources.sort(key=lambda source: source in included)
    needs = _unstated_needs(sources, [source for source in sources if source not in included and not includes[source]])
    ordered: dict[SourceFile, None] = {}
    entered = set()
    pending = sources[::-1]
    while pending:
        if pending[-1] in entered:
            ordered.setdefault(pending.pop())
        else:
            entered.add(pending[-1])
            pending += [need for need in reversed(needs.get(pending[-1], ())) if need not in entered]
    return tuple(source.path for source in ordered)


def included_inputs(inputs: list[Outline]) -> dict[SourceFile, set[SourceFile]]:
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


def _unstated_needs(sources: list[SourceFile], loners: list[SourceFile]) -> dict[SourceFile, list[SourceFile]]:
    """A header that includes no other input, yet uses a macro or type that only another defines, must follow it."""
    if not loners:
        return {}
    providers: dict[str, set[SourceFile]] = {}
    for source in sources:
        for groups in _PROVIDED.findall(source.code):
            providers.setdefault("".join(groups), set()).add(source)
    sole = {name: found.pop() for name, found in providers.items() if len(found) == 1}
    rank = {source: index for index, source in enumerate(sources)}
    return {
        source: sorted({sole[word] for word in words_of(source.code) & sole.keys()} - {source}, key=rank.__getitem__)
        for source in loners
    }
