"""Finds the inline code that a missing symbol's stand-in cannot stop safely.

A function's stand-in throws, which is enough unless `noexcept`, a destructor or a thread is in the way. A variable's
can do nothing at all. Bodies are matched by the names in them, and a name counts only if all its overloads do.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from treebind.base.patterns import regex
from treebind.model.declarations import Declaration, Function, Record, Variable
from treebind.model.spelling import spell
from treebind.model.unit import Model

_WORD = regex(r'"(?:\\.|[^"\\])*"|//.*|/\*[\s\S]*?\*/|(\w+)')
_Code = Function | Variable


class _Reach(NamedTuple):
    symbol: str
    is_unsafe: bool


class _Text(NamedTuple):
    words: frozenset[str]
    scopes: frozenset[str]
    """The simple names of the classes and namespaces whose members it could be naming."""


def unsafe_users(model: Model, missing: Mapping[_Code, str]) -> Iterator[tuple[_Code | Record, str]]:
    """What must raise before it runs, with the symbol that it would reach. A class stands for its constructors."""
    owners = dict(_code_in(model.declarations, None))
    overloads = defaultdict(list)
    for code in dict.fromkeys([*owners, *missing]):
        overloads[code.name].append(code)
    texts = {code: text for code, owner in owners.items() if (text := _text_of(model, code, owner)).words}
    reached = {
        code: _Reach(symbol, isinstance(code, Variable) or code.noexcept)
        for code, symbol in missing.items()
        # The library may serve a virtual one through its vtable.
        if not (isinstance(code, Function) and (code.virtual or code.kind == "destructor"))
    }
    pending = list(reached)
    while pending:
        used = pending.pop()
        group = [reached.get(each) for each in overloads[used.name]]
        if not all(group) or (isinstance(used, Variable) and used.kind == "field"):
            continue
        is_unsafe = all(each and each.is_unsafe for each in group)
        for code, text in texts.items():
            if used.simple_name in text.words and used.scope.rpartition("::")[2] in text.scopes:
                reach = _Reach(reached[used].symbol, is_unsafe or _is_in_the_way(code, text))
                if code not in reached or reach.is_unsafe > reached[code].is_unsafe:
                    reached[code] = reach
                    pending.append(code)
    for code, (symbol, is_unsafe) in reached.items():
        if is_unsafe and code not in missing:
            yield (owners[code] or code) if code.kind in ("field", "destructor") else code, symbol


def _is_in_the_way(code: _Code, text: _Text) -> bool:
    if isinstance(code, Variable) or "catch" in text.words:
        return False
    return code.noexcept or code.kind == "destructor" or not text.words.isdisjoint(("thread", "jthread", "noexcept"))


def _code_in(declarations: Iterable[Declaration], owner: Record | None) -> Iterator[tuple[_Code, Record | None]]:
    for declaration in declarations:
        if isinstance(declaration, Record):
            yield from _code_in(declaration.members, declaration)
        elif isinstance(declaration, Function | Variable):
            yield declaration, owner


def _text_of(model: Model, code: _Code, owner: Record | None) -> _Text:
    if isinstance(code, Variable):
        words = _words([code.initializer.text] if code.initializer else [])
        types = []
    else:
        body = model.body(code) if code.defined else None
        parts = [(part.text or b"").decode(errors="replace") for part in body.tree.parts] if body else []
        words = _words(parts + [each.default.text for each in code.parameters if each.default])
        words -= {each.name for each in code.parameters}
        types = [each.type for each in code.parameters]
    if words and owner:
        types += [base.type for base in owner.bases]
        types += [each.type for each in owner.members if isinstance(each, Variable) and each.simple_name in words]
    return _Text(words, words | _words([code.scope, *map(spell, types if words else ())]) | {""})


def _words(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(word for text in texts for word in _WORD.findall(text) if word)
