"""Finds the functions that are written in a way that only C allows, and how a macro of their name can mend each.

Such a macro replaces the parameters while the header is included. It can also make the body that of a template which
nothing uses. A function that would then be missing or wrong is set aside, and so are those that call it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from treebind.base.patterns import regex
from treebind.front.preprocess.offers import without_literals
from treebind.model.dialect import Redeclared

_LINKAGE = regex(r'extern\s*""\s*\{')
_PIECE = regex(r"\b(\w+)\s*\(|[(){}]")
_AFTER_HEAD = regex(r"\s*(?:(\{)|[;,]|__attribute__\b|(?:__)?asm)")
_BRACKETS = {"(": regex("[()]"), "{": regex("[{}]")}
_BOUND = regex(r"([)\]]\s*)?\[([^\[\]]*)(?=\])")
_PARAMETER_NAME = regex(r"(\w+)\s*[,\[]")
_ONLY_IN_C = frozenset({"static", "const", "volatile", "restrict", "__restrict", "__restrict__"})
_INITIALISER = regex(r"(\w+\s+)?\b(\w+)(?:\s*\)|\s+\w+\s*(?:\[[^\]]*\]\s*)?=)\s*(?=\{[\s{]*\.\w)")
_DESIGNATOR = regex(r"[{}]|(?<=[{,])\s*\.(\w+)\s*=")
_ATOMIC = regex(r"\b_Atomic\s+(?:\w+[\s*]+)*(\w+)\s*[;,=\[]")
MAY_BE_ONLY_C = regex(r"\[\s*[a-z_*][^\[\];]*\]\s*[,)\[]|\{\s*\.\w|\b_Atomic\b")

Fields = Mapping[str, Sequence[Sequence[str]]]
"""For the name of a field, the fields of each struct that has it, in order."""


class _Written(NamedTuple):
    parameters: str
    body: str
    lines: range


def mended_functions(texts: Sequence[tuple[str, int]], fields: Fields) -> tuple[list[Redeclared], dict[str, str]]:
    """`texts` are expanded, each with its first line. Also gives why each function is set aside."""
    plain = [(without_literals(text), line) for text, line in texts]
    whole = "\n".join(text for text, _ in plain)
    functions: defaultdict[str, list[_Written]] = defaultdict(list)
    for text, line in plain:
        for name, written in _functions(text, line):
            functions[name].append(written)
    bodies = {name: "".join(each.body for each in found) for name, found in functions.items()}
    atomics = "|".join(_ATOMIC.findall(whole))
    update = re.compile(rf"\b(?:{atomics})\s*(?:\+\+|--|[-+|&^]=)|(?:\+\+|--)[\w\s.>-]*\b(?:{atomics})\b")
    redeclared, aside = [], {}
    for name, found in functions.items():
        mended = [_with_plain_bounds(each.parameters) for each in found]
        parameters, is_changed = mended[max(range(len(found)), key=lambda at: len(found[at].body))]
        if is_changed:
            aside[name] = "it takes rows whose length is a parameter, which C++ cannot say"
        if atomics and update.search(bodies[name]):
            aside[name] = "it updates an `_Atomic` with an operator, which C++ would not do atomically"
        if hidden := _misordered_types(bodies[name], fields):
            aside[name] = "its designated initialisers are not in the order of the fields, which C++ refuses"
        if hidden or any(text != each.parameters for (text, _), each in zip(mended, found, strict=True)):
            is_called = len(re.findall(rf"\b{name}\s*\(", whole)) > len(found)
            lines = sorted({line for each in found for line in each.lines}) if is_called else ()
            redeclared.append(Redeclared(name, " ".join(parameters.split()), hidden, tuple(lines)))
    pending = [name for name in aside if bodies[name]]
    for name in pending:
        callers = [each for each, body in bodies.items() if each not in aside and re.search(rf"\b{name}\b", body)]
        aside |= dict.fromkeys(callers, f"it calls `{name}`, which only C can compile")
        pending += callers
    return redeclared, aside


def _functions(text: str, line: int) -> Iterator[tuple[str, _Written]]:
    text = _LINKAGE.sub(lambda found: "\n" * found[0].count("\n"), text)
    position = counted = 0
    while found := _PIECE.search(text, position):
        position = found.end() if found[0] in ")}" else _after_group(text, found.end() - 1)
        if found[1] and not found[1].startswith("__attribute") and (after := _AFTER_HEAD.match(text, position)):
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            lines = range(line, line + text.count("\n", counted, position) + 1)
            end = _after_group(text, after.start(1)) if after[1] else position
            # In `int x = f(a[n]);` it is called.
            if not re.search(r"=[^;}]*\Z", text[max(0, counted - 200) : counted]):
                yield found[1], _Written(text[found.end() : position - 1], text[position:end], lines)
            position = end


def _after_group(text: str, start: int) -> int:
    depth = 0
    for found in _BRACKETS[text[start]].finditer(text, start):
        depth += 1 if found[0] == text[start] else -1
        if not depth:
            return found.end()
    return len(text)


def _with_plain_bounds(parameters: str) -> tuple[str, bool]:
    """Also whether that changes a type, as it does for any bound but the first."""
    changes_type = False

    def plain(found: re.Match[str]) -> str:
        nonlocal changes_type
        variable = _ONLY_IN_C.union(_PARAMETER_NAME.findall(parameters, 0, found.start()))
        if found[2].strip() != "*" and variable.isdisjoint(re.findall(r"\w+", found[2])):
            return found[0]
        changes_type |= bool(found[1])
        return f"{found[1]}[1" if found[1] else "["

    return _BOUND.sub(plain, parameters), changes_type


def _misordered_types(body: str, fields: Fields) -> tuple[str, ...]:
    """The typedefs that a body initialises out of order. A template's parameter cannot stand for a tag."""
    found = (
        each[2]
        for each in _INITIALISER.finditer(body)
        if (each[1] or "").strip() not in ("struct", "union")
        and _is_misordered(body[each.end() : _after_group(body, each.end())], fields)
    )
    return tuple(dict.fromkeys(found))


def _is_misordered(initialiser: str, fields: Fields) -> bool:
    open_: list[list[str]] = []
    for found in _DESIGNATOR.finditer(initialiser):
        if found[0] == "{":
            open_.append([])
        elif found[1]:
            open_[-1].append(found[1])
        elif names := open_.pop():
            orders = [[each for each in struct if each in names] for struct in fields.get(names[0], ())]
            if names not in orders and any(len(each) == len(names) for each in orders):
                return True
    return False
