"""Visits the items of a surface."""

from collections.abc import Iterator

from treebind.surface.items import Attribute, Class, Enum, Function, Item, Module, Origin

Path = tuple[str, ...]


def walk(scope: Module | Class, path: Path = ()) -> Iterator[tuple[Path, Item]]:
    """Everything inside a scope, with its path, each scope before its members."""
    for item in scope.members:
        yield (place := (*path, item.name)), item
        if type(item) is Class or type(item) is Module:
            yield from walk(item, place)


def origins_of(item: Item) -> list[Origin]:
    if isinstance(item, Function):
        return [overload.origin for overload in item.overloads if overload.origin]
    return [item.origin] if not isinstance(item, Module) and item.origin else []


def plans_of(item: Item) -> list[int]:
    """The numbers of an item's own plans, without those of its members."""
    if isinstance(item, Function):
        return [overload.plan for overload in item.overloads if overload.plan is not None]
    return [item.plan] if isinstance(item, Attribute | Enum | Class) and item.plan is not None else []
