"""C++ types as trees. Qualified names carry no leading `::`, and spell inline namespaces out.

The commonest questions test `type(each) is Class`: for a struct, an `isinstance` that fails takes five times as long.
"""

from __future__ import annotations

from typing import Literal, final

from msgspec import Struct

from treebind.base.structs import replace


@final
class Builtin(Struct, frozen=True, cache_hash=True):
    """A fundamental type in its shortest spelling: `unsigned int`, `long long`, `signed char`, `void`.

    The standard integer aliases (`int64_t`, `size_t`, `ptrdiff_t`, ...) stay under their own name, without `std::`,
    so that output is the same on every platform. `auto` is a result that could not be deduced, and `nullptr_t` is
    the type of `nullptr`.
    """

    name: str
    const: bool = False
    volatile: bool = False


@final
class Named(Struct, frozen=True, cache_hash=True):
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


@final
class ValueArgument(Struct, frozen=True, cache_hash=True):
    """A non-type template argument, as C++ that is valid at global scope."""

    code: str
    value: int | None = None


@final
class Aliased(Struct, frozen=True, cache_hash=True):
    """A use of a typedef or alias. Its qualifiers add to those of `target`."""

    name: str
    target: Type
    const: bool = False
    volatile: bool = False


@final
class Pointer(Struct, frozen=True, cache_hash=True):
    target: Type
    const: bool = False
    volatile: bool = False


@final
class Reference(Struct, frozen=True, cache_hash=True):
    target: Type
    rvalue: bool = False


@final
class Array(Struct, frozen=True, cache_hash=True):
    """Parameters keep their array type; they do not decay. `length` is None if absent or not a known constant."""

    element: Type
    length: int | None = None


class ParameterNames(tuple[str, ...]):
    """They are no part of a type, so any two are equal, and a cache that is keyed by type may mix them up."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ParameterNames)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return 0


@final
class FunctionType(Struct, frozen=True, cache_hash=True):
    result: Type
    parameters: tuple[Type, ...]
    variadic: bool = False
    noexcept: bool = False
    const: bool = False
    names: ParameterNames = ParameterNames()


@final
class MemberPointer(Struct, frozen=True, cache_hash=True):
    owner: Type
    target: Type
    const: bool = False
    volatile: bool = False


@final
class Opaque(Struct, frozen=True, cache_hash=True):
    """A type that is known only by its spelling: an undeduced `decltype`, a dependent name, an Objective-C type."""

    spelling: str
    why: Literal["decltype", "dependent", "objective-c", "unnamed-enum", "unreadable"]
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
    while type(type_) is Aliased:
        type_ = qualified(type_.target, type_.const, type_.volatile)
    return type_


def unqualified(type_: Type) -> Type:
    """The type without its aliases and qualifiers at the top."""
    while type(type_) is Aliased:
        type_ = type_.target
    if type(type_) is Array:
        return Array(unqualified(type_.element), type_.length)
    if type(type_) is Reference or type(type_) is FunctionType or not (type_.const or type_.volatile):
        return type_
    return replace(type_, const=False, volatile=False)


def is_const(type_: Type) -> bool:
    type_ = unaliased(type_)
    if type(type_) is Array:
        return is_const(type_.element)
    return type(type_) is not Reference and type(type_) is not FunctionType and type_.const
