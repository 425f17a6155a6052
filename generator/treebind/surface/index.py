"""Finds the items of a module by path, and follows inheritance."""

import builtins
from collections.abc import Iterator

from treebind.surface.items import Alias, Class, Enum, Item, Module
from treebind.surface.types import INT, Own, Plain, PyType
from treebind.surface.walk import walk

Path = tuple[str, ...]
"""The names that lead from the package to an item."""


class Index:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.items: dict[Path, Item] = dict([((), module), *walk(module)])
        self._orders: dict[Path, tuple[Path, ...]] = {}

    def resolve(self, path: Path) -> Path:
        """`path` with every alias in it followed."""
        resolved: Path = ()
        for name in path:
            resolved = (*resolved, name)
            if isinstance(item := self.items.get(resolved), Alias):
                resolved = item.target
        return resolved

    def split(self, path: Path) -> tuple[Path, Path]:
        """The module that holds `path`, and the rest."""
        depth = 0
        while depth < len(path) and isinstance(self.items.get(path[: depth + 1]), Module):
            depth += 1
        return path[:depth], path[depth:]

    def mro(self, path: Path) -> tuple[Path, ...]:
        """A class and its bases from this module, in the order that Python searches them."""
        if path not in self._orders:
            self._orders[path] = (path,)  # Ends the recursion if a damaged snapshot has a cycle.
            item = self.items.get(path)
            bases = [b.path for b in item.bases if isinstance(b, Own)] if isinstance(item, Class) else []
            self._orders[path] = (path, *_linearise([*(list(self.mro(base)) for base in bases), bases]))
        return self._orders[path]

    def foreign_bases(self, path: Path) -> tuple[PyType, ...]:
        """Every ancestor of a class or enum that is from outside the module, except `object`."""
        found: list[PyType] = []
        for item in map(self.items.get, self.mro(path)):
            if isinstance(item, Enum) and item.base != "Enum":
                found.append(INT)
            elif isinstance(item, Class):
                bases = item.bases or ((Plain("Exception"),) if item.kind == "exception" else ())
                found += [
                    ancestor for base in bases if not isinstance(base, Own) for ancestor in builtin_ancestors(base)
                ]
        return tuple(dict.fromkeys(found))

    def inherited(self, path: Path) -> dict[str, Path]:
        """Where each name of a class or module is defined. A dunder that is set to None is absent."""
        found: dict[str, Path] = {}
        for owner in reversed(self.mro(path)):
            item = self.items.get(owner)
            if isinstance(item, Class | Module):
                found |= {member.name: (*owner, member.name) for member in item.members}
            if isinstance(item, Class):
                found = {name: place for name, place in found.items() if name not in item.disabled}
        return found


def builtin_ancestors(base: PyType) -> list[PyType]:
    """A type from outside the module, and its bases if it is a built-in class."""
    known = getattr(builtins, base.name, None) if isinstance(base, Plain) else None
    return [Plain(ancestor.__name__) for ancestor in known.__mro__[:-1]] if isinstance(known, type) else [base]


def _linearise(orders: list[list[Path]]) -> Iterator[Path]:
    """Python's C3 merge, which takes the first candidate where Python would refuse the bases."""
    while orders := [order for order in orders if order]:
        heads = [order[0] for order in orders]
        chosen = next((head for head in heads if not any(head in order[1:] for order in orders)), heads[0])
        yield chosen
        orders = [[path for path in order if path != chosen] for order in orders]
