"""Visits the items of a surface."""

from collections.abc import Iterator

from treebind.surface.glue import Needs
from treebind.surface.items import Attribute, Class, Enum, Function, Item, Module, Origin

Path = tuple[str, ...]


def walk(scope: Module | Class, path: Path = ()) -> Iterator[tuple[Path, Item]]:
    """Everything inside a scope, with its path, each scope before its members."""
    for item in scope.members:
        yield (*path, item.name), item
        if isinstance(item, Module | Class):
            yield from walk(item, (*path, item.name))


def origins_of(item: Item) -> list[Origin]:
    if isinstance(item, Function):
        return [overload.origin for overload in item.overloads if overload.origin]
    return [item.origin] if not isinstance(item, Module) and item.origin else []


def needs_of(item: Item) -> Needs:
    """The types that an item's own C++ relies on, without those of its members."""
    if isinstance(item, Function):
        return frozenset().union(*(overload.glue.needs for overload in item.overloads if overload.glue))
    if isinstance(item, Enum):
        return frozenset([item.glue.key] if item.glue else [])
    return item.glue.needs if isinstance(item, Attribute | Class) and item.glue else frozenset()
