"""Questions about C++ types that need no configuration."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from treebind.base.structs import replace
from treebind.model.declarations import Function
from treebind.model.spelling import spell
from treebind.model.types import (
    Aliased,
    Array,
    Builtin,
    FunctionType,
    MemberPointer,
    Named,
    Pointer,
    Reference,
    Type,
    ValueArgument,
    unaliased,
    unqualified,
)


class Width(NamedTuple):
    bits: int
    signed: bool


INTEGERS = {
    name: Width(bits, signed)
    for bits, signed, names in (
        (8, True, "signed char|int8_t|int_least8_t|int_fast8_t"),
        (8, False, "unsigned char|uint8_t|uint_least8_t|uint_fast8_t"),
        (16, True, "short|int16_t|int_least16_t"),
        (16, False, "unsigned short|uint16_t|uint_least16_t"),
        (32, True, "int|int32_t|int_least32_t"),
        (32, False, "unsigned int|uint32_t|uint_least32_t"),
        (64, True, "long|long long|int64_t|int_least64_t|int_fast16_t|int_fast32_t|int_fast64_t"),
        (64, True, "intmax_t|intptr_t|ptrdiff_t|ssize_t"),
        (64, False, "unsigned long|unsigned long long|uint64_t|uint_least64_t|uint_fast16_t|uint_fast32_t"),
        (64, False, "uint_fast64_t|uintmax_t|uintptr_t|size_t"),
    )
    for name in names.split("|")
}
REALS = {"float": 32, "double": 64, "long double": 128}
CHARACTERS = frozenset({"char", "wchar_t", "char8_t", "char16_t", "char32_t"})
_FUNDAMENTAL = {value: name for name, value in reversed(INTEGERS.items())}


def builtin_name(type_: Type) -> str:
    while type(type_) is Aliased:
        type_ = type_.target
    return type_.name if type(type_) is Builtin else ""


def std_name(type_: Type) -> str:
    """`vector` for a `std::vector`, and empty for anything outside `std`."""
    while type(type_) is Aliased:
        type_ = type_.target
    return type_.name.removeprefix("std::") if type(type_) is Named and type_.kind == "std" else ""


def type_arguments(type_: Named) -> list[Type]:
    return [argument for argument in type_.args or () if type(argument) is not ValueArgument]


def referent(type_: Type) -> Type:
    """What a reference refers to, or the type itself."""
    plain = type_
    while type(plain) is Aliased or type(plain) is Reference:
        if type(plain) is Reference:
            type_ = plain.target
        plain = plain.target
    return type_


def pointee(type_: Type) -> Type | None:
    """What a pointer points to. An array parameter is a pointer too."""
    plain = unaliased(type_)
    return plain.target if type(plain) is Pointer else plain.element if type(plain) is Array else None


def function_in(type_: Type) -> FunctionType | None:
    """The function type that a type is, refers to or points to."""
    plain = unaliased(referent(type_))
    plain = unaliased(plain.target) if type(plain) is Pointer and plain == unaliased(type_) else plain
    return plain if type(plain) is FunctionType else None


def class_in(type_: Type) -> Named | None:
    """The class that a type is, refers to or points to."""
    plain = unqualified(referent(type_))
    plain = unqualified(plain.target) if type(plain) is Pointer else plain
    return plain if type(plain) is Named and plain.kind == "class" else None


def alias_names(type_: Type) -> Iterator[str]:
    while type(type_) is Aliased:
        yield type_.name
        type_ = type_.target


def rewritten(type_: Type, change: Callable[[Builtin | Named], Type]) -> Type:
    """The type without aliases, and with `change` applied to each name in it, inner ones first."""
    type_ = unaliased(type_)
    match type_:
        case Builtin():
            return change(type_)
        case Named(args=args):
            if args:
                args = tuple(a if isinstance(a, ValueArgument) else rewritten(a, change) for a in args)
                type_ = replace(type_, args=args)
            return change(type_)
        case Pointer() | Reference():
            return replace(type_, target=rewritten(type_.target, change))
        case MemberPointer():
            return replace(type_, owner=rewritten(type_.owner, change), target=rewritten(type_.target, change))
        case Array():
            return replace(type_, element=rewritten(type_.element, change))
        case FunctionType():
            parameters = tuple(rewritten(parameter, change) for parameter in type_.parameters)
            return replace(type_, result=rewritten(type_.result, change), parameters=parameters)
        case _:
            return type_


def _fundamental(type_: Builtin | Named) -> Type:
    if isinstance(type_, Builtin):
        is_alias = type_.name in INTEGERS and type_.name.endswith("_t")
        return replace(type_, name=_FUNDAMENTAL[INTEGERS[type_.name]]) if is_alias else type_
    if type_.args:
        args = tuple(
            ValueArgument(str(a.value)) if isinstance(a, ValueArgument) and a.value is not None else a
            for a in type_.args
        )
        return replace(type_, args=args)
    return type_


def fundamental(type_: Type) -> Type:
    """With `unsigned long` for `size_t`, and so on."""
    return rewritten(type_, _fundamental)


@lru_cache(1 << 16)
def identity(type_: Type) -> str:
    """Text that is equal for two spellings of one type."""
    return spell(fundamental(type_))


@lru_cache(1 << 16)
def parameter_identity(type_: Type) -> str:
    plain = unqualified(type_)
    target = pointee(type_) if isinstance(plain, Array) else plain if isinstance(plain, FunctionType) else None
    return identity(plain if target is None else Pointer(target))


def parameters_identity(function: Function) -> tuple[str, ...]:
    return tuple(parameter_identity(parameter.type) for parameter in function.parameters)


def signature_identity(function: Function) -> tuple[object, ...]:
    """Equal for a method and its overrider."""
    name = "~" if function.kind == "destructor" else function.simple_name
    return name, parameters_identity(function), function.const, function.ref_qualifier


def symbol_of(function: Function) -> str:
    """`+` for `operator+`, and empty for a function that is no operator."""
    rest = function.simple_name.removeprefix("operator")
    is_operator = rest != function.simple_name and rest and not (rest[0].isalnum() or rest[0] == "_")
    return rest.strip() if is_operator else ""
