"""Writes types back as C++."""

from functools import lru_cache
from typing import assert_never

from treebind.model.types import (
    Aliased,
    Array,
    Builtin,
    FunctionType,
    MemberPointer,
    Named,
    Opaque,
    Pointer,
    Reference,
    Type,
    ValueArgument,
    unaliased,
)


@lru_cache(1 << 16)
def spell(type_: Type, declarator: str = "") -> str:
    """C++ that is valid at global scope, with every alias resolved, optionally declaring `declarator`."""
    type_ = unaliased(type_)
    match type_:
        case Builtin():
            return _simple(type_, "std::nullptr_t" if type_.name == "nullptr_t" else type_.name, declarator)
        case Named():
            return _simple(type_, _name(type_), declarator)
        case Opaque():
            return _simple(type_, type_.spelling, declarator)
        case Pointer():
            return _indirect(type_.target, "*" + _suffix(type_), declarator)
        case Reference():
            inner = unaliased(type_.target)
            if isinstance(inner, Reference):
                return spell(Reference(inner.target, type_.rvalue and inner.rvalue), declarator)
            return _indirect(inner, "&&" if type_.rvalue else "&", declarator)
        case MemberPointer():
            return _indirect(type_.target, f"{spell(type_.owner)}::*{_suffix(type_)}", declarator)
        case Array():
            return spell(type_.element, f"{declarator}[{'' if type_.length is None else type_.length}]")
        case FunctionType():
            parameters = [spell(parameter) for parameter in type_.parameters] + ["..."] * type_.variadic
            tail = " const" * type_.const + " noexcept" * type_.noexcept
            return spell(type_.result, f"{declarator}({', '.join(parameters)}){tail}")
        case Aliased():
            raise AssertionError("unaliased() left an alias")
        case _:
            assert_never(type_)


def _name(type_: Named) -> str:
    name = f"{_name(type_.parent)}{type_.name.removeprefix(type_.parent.name)}" if type_.parent else type_.name
    if type_.args is None:
        return name
    return f"{name}<{', '.join(a.code if isinstance(a, ValueArgument) else spell(a) for a in type_.args)}>"


def _simple(type_: Builtin | Named | Opaque, name: str, declarator: str) -> str:
    gap = " " if declarator and declarator[0] not in "*&[(" else ""
    return f"{'const ' * type_.const}{'volatile ' * type_.volatile}{name}{gap}{declarator}"


def _suffix(type_: Pointer | MemberPointer) -> str:
    return " const" * type_.const + " volatile" * type_.volatile


def _indirect(target: Type, operator: str, declarator: str) -> str:
    gap = " " if declarator and declarator[0] not in "*&[" else ""
    inner = f"{operator}{gap}{declarator}"
    return spell(target, f"({inner})" if isinstance(unaliased(target), Array | FunctionType) else inner)
