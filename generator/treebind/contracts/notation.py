"""Contracts as rules spell them, both ways."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Literal, assert_never

from treebind.base.patterns import regex
from treebind.config.rules import Length, PointerRule
from treebind.contracts import facets as f
from treebind.model.declarations import Function
from treebind.rules.rulebook import parameter_name

_SPECIAL = {f.RESULT: "return", f.RECEIVER: "self", f.GLOBAL: "global"}
_WORDS: dict[str, f.Extent] = {
    "one": f.One(),
    "many": f.Many(),
    "unbounded": f.Many(is_unbounded=True),
    "terminated": f.Terminated(),
}
_OPERATORS: dict[type, Literal["+", "-", "*", "/"]] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_TERM = regex(r"(?<![\w.])(?:self\.(?P<member>\w+)(?P<call>\(\))?|(?P<name>[A-Za-z_]\w*))")


class NotationError(ValueError):
    """A rule names what the function does not have."""


class Notation:
    """`names` are those of a function's parameters. With `are_members`, any other name is a field beside this one."""

    def __init__(self, names: Sequence[str], *, are_members: bool = False) -> None:
        self._names, self._are_members = names, are_members

    @staticmethod
    def of(function: Function) -> "Notation":
        return Notation([parameter_name(function, index) for index in range(len(function.parameters))])

    def name(self, subject: f.Subject) -> str:
        """A C function's parameter may be called `self`, and so may hide the receiver that it does not have."""
        return self._names[subject] if subject >= 0 else _SPECIAL[subject]

    def subject(self, name: str) -> f.Subject:
        subjects = {text: subject for subject, text in (*_SPECIAL.items(), *enumerate(self._names))}
        if name not in subjects:
            raise NotationError(f"there is no parameter `{name}`")
        return subjects[name]

    def size_text(self, size: f.Size) -> str:
        match size:
            case int():
                return str(size)
            case f.ValueOf(subject):
                return self.name(subject)
            case f.Member(name, is_called):
                return f"self.{name}{'()' * is_called}"
            case f.Code(text):
                return text
            case f.Arithmetic(left, operator, right):
                first, second = (self.size_text(each) for each in (left, right))
                is_looser = isinstance(left, f.Arithmetic) and left.operator in "+-" and operator in "*/"
                first = f"({first})" if is_looser else first
                return f"{first} {operator} {f'({second})' if isinstance(right, f.Arithmetic) else second}"
            case _:
                assert_never(size)

    def size(self, written: str | int) -> f.Size:
        """Whatever is more than arithmetic on parameters and members stays the user's own C++."""
        if isinstance(written, int):
            return written
        terms: list[f.Size] = []

        def numbered(found: re.Match[str]) -> str:
            is_member = found["member"] or self._are_members
            name = found["member"] or found["name"]
            terms.append(f.Member(name, bool(found["call"])) if is_member else f.ValueOf(self.subject(name)))
            return f"_{len(terms) - 1}"

        def read(node: ast.expr) -> f.Size:
            match node:
                case ast.Constant(int(number)):
                    return number
                case ast.Name(name):
                    return terms[int(name[1:])]
                case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                    return f.Arithmetic(read(left), _OPERATORS[type(operator)], read(right))
            raise SyntaxError

        try:
            return read(ast.parse(_TERM.sub(numbered, written).strip(), mode="eval").body)
        except (SyntaxError, ValueError):
            if written.isidentifier():
                raise
            return f.Code(written)

    def extent_text(self, extent: f.Extent) -> Length:
        match extent:
            case f.Items(int(count)):
                return count
            case f.Items(count):
                text = self.size_text(count)
                return f"({text})" if text in _WORDS else text
            case f.Shape(dimensions):
                return tuple(each if isinstance(each, int) else self.size_text(each) for each in dimensions)
            case f.UpTo(end):
                return f"up to {self.name(end)}"
            case f.Many(is_unbounded=True):
                return "unbounded"
        return next(word for word, known in _WORDS.items() if type(known) is type(extent))

    def extent(self, written: Length, stride: str | int | None = None) -> f.Extent:
        if isinstance(written, tuple):
            if not written:
                raise NotationError("a shape needs a dimension")
            return f.Shape(tuple(map(self.size, written)))
        if isinstance(written, str) and written.startswith("up to "):
            return f.UpTo(self.subject(written.removeprefix("up to ")))
        if written in _WORDS:
            return _WORDS[str(written)]
        return f.Items(self.size(written), None if stride is None else self.size(stride))

    def values(self, rule: PointerRule) -> Iterator[f.Value]:
        if rule.direction:
            yield f.Direction(rule.direction)
        if rule.extent is not None:
            yield self.extent(rule.extent, rule.stride)
        if rule.stored is not None:
            yield f.Stored(self.extent(rule.stored))
        if rule.nullable is not None:
            yield f.Null.ALLOWED if rule.nullable else f.Null.FORBIDDEN
        if rule.borrowed_from is not None:
            yield f.Borrowed(tuple(map(self.subject, rule.borrowed_from)))
        if rule.release is not None:
            yield f.Owned(rule.release, bool(rule.reference))
        if rule.kept_by is not None:
            yield f.Kept(self.subject(rule.kept_by), bool(rule.until_replaced)) if rule.kept_by else f.NOT_KEPT
        if rule.fate:
            yield f.Fate(rule.fate, not rule.maybe)
        if (rule.removes, rule.replaces, rule.moves) != (None, None, None):
            yield f.Loses(*(tuple(each or ()) for each in (rule.removes, rule.replaces, rule.moves)))
        if rule.memory:
            yield f.Memory(rule.memory)
        if rule.user_data is not None:
            data = self.subject(rule.user_data) if rule.user_data else None
            yield f.Closure(data, self.subject(rule.destroy) if rule.destroy else None)

    def keys(self, value: f.Value) -> dict[str, object]:
        """The keys of a `PointerRule` that state a value."""
        match value:
            case f.Direction():
                return {"direction": value.value}
            case f.Items(stride=stride) if stride is not None:
                return {"extent": self.extent_text(value), "stride": self.size_text(stride)}
            case f.One() | f.Items() | f.Shape() | f.UpTo() | f.Terminated() | f.Many():
                return {"extent": self.extent_text(value)}
            case f.Stored(extent):
                return {"stored": self.extent_text(extent)}
            case f.Null():
                return {"nullable": value is f.Null.ALLOWED}
            case f.Borrowed(lenders):
                return {"borrowed_from": tuple(map(self.name, lenders))}
            case f.Owned(release, is_reference):
                return {"release": release} | ({"reference": True} if is_reference else {})
            case f.Kept(by, until_replaced):
                return {"kept_by": by is not None and self.name(by)} | (
                    {"until_replaced": True} if until_replaced else {}
                )
            case f.Fate(kind, is_certain):
                return {"fate": kind} | ({} if is_certain else {"maybe": True})
            case f.Loses():
                return {**value.ways} or {"removes": ()}
            case f.Memory():
                return {"memory": value.value}
            case f.Closure(data, destroy):
                keys: dict[str, object] = {"user_data": data is not None and self.name(data)}
                return keys if destroy is None else keys | {"destroy": self.name(destroy)}
            case _:
                assert_never(value)
