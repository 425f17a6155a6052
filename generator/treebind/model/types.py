"""C++ types as trees. Qualified names carry no leading `::`, and spell inline namespaces out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True, slots=True)
class Builtin:
    """A fundamental type in its shortest spelling: `unsigned int`, `long long`, `signed char`, `void`.

    The standard integer aliases (`int64_t`, `size_t`, `ptrdiff_t`, ...) stay under their own name, without `std::`,
    so that output is the same on every platform. `auto` is a result that could not be deduced, and `nullptr_t` is
    the type of `nullptr`.
    """

    name: str
    const: bool = False
    volatile: bool = False


@dataclass(frozen=True, slots=True)
class Named:
    """A class or enum, or with `args` an instance of a class template.

    Names in `std` stand as the user wrote them (`std::string`, `std::vector` with one argument), with kind `std`.
    A member of an instance has the instance in `parent`, and `name` is still the full name without arguments.
    `unknown` is a name that no header declares, as written.
    """

    name: str
    args: tuple[Type | ValueArgument, ...] | None = None
    kind: Literal["class", "enum", "std", "parameter", "unknown"] = "class"
    parent: Named | None = None
    const: bool = False
    volatile: bool = False


@dataclass(frozen=True, slots=True)
class ValueArgument:
    """A non-type template argument, as C++ that is valid at global scope."""

    code: str
    value: int | None = None


@dataclass(frozen=True, slots=True)
class Aliased:
    """A use of a typedef or alias. Its qualifiers add to those of `target`."""

    name: str
    target: Type
    const: bool = False
    volatile: bool = False


@dataclass(frozen=True, slots=True)
class Pointer:
    target: Type
    const: bool = False
    volatile: bool = False


@dataclass(frozen=True, slots=True)
class Reference:
    target: Type
    rvalue: bool = False


@dataclass(frozen=True, slots=True)
class Array:
    """Parameters keep their array type; they do not decay. `length` is None if absent or not a known constant."""

    element: Type
    length: int | None = None


@dataclass(frozen=True, slots=True)
class FunctionType:
    result: Type
    parameters: tuple[Type, ...]
    variadic: bool = False
    noexcept: bool = False
    const: bool = False


@dataclass(frozen=True, slots=True)
class MemberPointer:
    owner: Type
    target: Type
    const: bool = False
    volatile: bool = False


@dataclass(frozen=True, slots=True)
class Opaque:
    """A type that is known only by its spelling: an undeduced `decltype`, a dependent name, an Objective-C type."""

    spelling: str
    why: Literal["decltype", "dependent", "objective-c", "unreadable"]
    const: bool = False
    volatile: bool = False


Type = Builtin | Named | Aliased | Pointer | Reference | Array | FunctionType | MemberPointer | Opaque


def qualified(type_: Type, const: bool, volatile: bool = False) -> Type:
    """Add qualifiers as C++ does: an array passes them to its elements, and references and functions ignore them."""
    if not (const or volatile) or isinstance(type_, Reference | FunctionType):
        return type_
    if isinstance(type_, Array):
        return Array(qualified(type_.element, const, volatile), type_.length)
    return replace(type_, const=type_.const or const, volatile=type_.volatile or volatile)


def unaliased(type_: Type) -> Type:
    """Look through the aliases at the top of a type, keeping their qualifiers."""
    while isinstance(type_, Aliased):
        type_ = qualified(type_.target, type_.const, type_.volatile)
    return type_


def unqualified(type_: Type) -> Type:
    """The type without its aliases and qualifiers at the top."""
    type_ = unaliased(type_)
    if isinstance(type_, Array):
        return Array(unqualified(type_.element), type_.length)
    if isinstance(type_, Reference | FunctionType) or not (type_.const or type_.volatile):
        return type_
    return replace(type_, const=False, volatile=False)


def is_const(type_: Type) -> bool:
    type_ = unaliased(type_)
    if isinstance(type_, Array):
        return is_const(type_.element)
    return not isinstance(type_, Reference | FunctionType) and type_.const
