"""Python types, values and signatures as text."""

import ast
import math
from functools import lru_cache
from typing import assert_never

from treebind.surface.imported import dotted_name
from treebind.surface.items import Overload, Parameter, Value
from treebind.surface.types import Buffer, Callback, Choice, Integer, Own, Plain, PyType, Real, Tensor, Union, Written


class Speller:
    """Spells types for people to read. Stubs refine it, so that each name is imported and none is shadowed."""

    def foreign(self, name: str) -> str:
        return name.removeprefix("collections.abc.").removeprefix("typing.").removeprefix("typing_extensions.")

    def own(self, path: tuple[str, ...]) -> str:
        return dotted_name(path)

    def tensor(self) -> str:
        return "Tensor"

    def type(self, type_: PyType) -> str:
        match type_:
            case Plain(name, args):
                return self.foreign(name) + (f"[{', '.join(map(self.type, args))}]" if args else "")
            case Integer():
                return self.foreign("int")
            case Real():
                return self.foreign("float")
            case Own(path):
                return self.own(path)
            case Union(options):
                return " | ".join(dict.fromkeys(map(self.type, options)))
            case Callback(parameters, result):
                inputs = ", ".join(map(self.type, parameters))
                return f"{self.foreign('collections.abc.Callable')}[[{inputs}], {self.type(result)}]"
            case Choice(values):
                if not values:
                    return self.foreign("typing.Never")
                return f"{self.foreign('typing.Literal')}[{', '.join(map(literal_text, values))}]"
            case Buffer():
                return self.foreign("typing_extensions.Buffer")
            case Tensor():
                return self.tensor()
            case Written(text):
                return text
            case _:
                assert_never(type_)

    def value(self, value: Value) -> str:
        if value.member:
            return self.own(value.member)
        known = literal_of(value)
        return "..." if isinstance(known, float) and not math.isfinite(known) else literal_text(known)

    def parameters(self, parameters: tuple[Parameter, ...]) -> list[str]:
        """Each parameter, with the markers `/` and `*` between them."""
        words = []
        for position, parameter in enumerate(parameters):
            if parameter.kind == "keyword" and "*" not in words:
                words.append("*")
            default = f" = {self.value(parameter.default)}" if parameter.default else ""
            words.append(f"{parameter.name}: {self.type(parameter.type)}{default}")
            if parameter.kind == "positional" and all(p.kind != "positional" for p in parameters[position + 1 :]):
                words.append("/")
        return words

    def signature(self, name: str, overload: Overload) -> str:
        return f"{name}({', '.join(self.parameters(overload.parameters))}) -> {self.type(overload.result)}"


class _PlainSpeller(Speller):
    def type(self, type_: PyType) -> str:
        return _plainly(type_)


@lru_cache(1 << 12)
def _plainly(type_: PyType) -> str:
    return Speller().type(type_)


def signature_text(name: str, overload: Overload) -> str:
    """Such as `scale(value: float, factor: float = 2.0) -> float`, without `self`."""
    return _PlainSpeller().signature(name, overload)


def literal_of(value: Value) -> object:
    """The Python object that a value spells, or `...` if only C++ can compute it."""
    return _evaluated(value.literal or "...")


@lru_cache(1 << 12)
def _evaluated(literal: str) -> object:
    try:
        return ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        return ...


def literal_text(value: object) -> str:
    """Like `repr`, with double quotes where they need no escape."""
    text = "..." if value is Ellipsis else repr(value)
    plain = isinstance(value, str | bytes) and '"' not in text
    return text.replace("'", '"') if plain else text
