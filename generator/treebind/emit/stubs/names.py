"""Spells names inside one stub file, by the shortest way that no name of the module or class shadows."""

import builtins
import sys
from collections import defaultdict

from msgspec import Struct

from treebind.surface.imported import is_imported
from treebind.surface.index import Index, Path
from treebind.surface.items import Value
from treebind.surface.signatures import Speller
from treebind.surface.types import PyType

_IMPORTED_BY_NAME = ("typing", "typing_extensions", "collections.abc")


class Import(Struct, frozen=True):
    module: str
    names: tuple[str, ...] = ()
    alias: str = ""
    optional: bool = False
    """Whether it is from a package that may not be installed where the stub is checked."""


class StubSpeller(Speller):
    def __init__(self, index: Index, module: Path) -> None:
        self.index = index
        self.module = module
        self.scope = module
        """The module or class whose body is being written."""
        self.tensor_name = ""
        self.stream_name = ""
        self.error_code_name = ""
        self._names: defaultdict[Path, set[str]] = defaultdict(set)
        for path in index.items:
            if path and path[: len(module)] == module:
                self._names[path[:-1]].add(path[-1])
        self._spelled: dict[tuple[Path, PyType], str] = {}
        self._from: defaultdict[str, set[str]] = defaultdict(set)
        self._modules: set[tuple[str, str]] = set()

    def type(self, type_: PyType) -> str:
        key = self.scope, type_
        if key not in self._spelled:
            self._spelled[key] = super().type(type_)
        return self._spelled[key]

    def _in_class(self, name: str) -> bool:
        return any(name in self._names[self.scope[:end]] for end in range(len(self.module) + 1, len(self.scope) + 1))

    def _taken(self, name: str) -> bool:
        return name in self._names[self.module] or self._in_class(name)

    def private(self, name: str) -> str:
        """A name for the stub's own use, which no scope of the file has."""
        name = f"_{name}"
        while any(name in names for names in self._names.values()):
            name += "_"
        return name

    def _import(self, module: str) -> str:
        root = module.partition(".")[0]
        alias = self.private(module.replace(".", "_")) if self._taken(root) or hasattr(builtins, root) else ""
        self._modules.add((module, alias))
        return alias or module

    def foreign(self, name: str) -> str:
        module, _, bare = name.rpartition(".")
        if name in ("None", "...", "()"):
            return name
        if name == "treebind.SupportsCudaStream":
            self.stream_name = self.private(bare)
            return self.stream_name
        if name == "treebind.ErrorCode":
            self.error_code_name = self.private(bare)
            return self.error_code_name
        if not module and not hasattr(builtins, name):
            return self.own((name,))  # The configuration's extra stub defines it.
        if self._taken(bare) or module not in ("", *_IMPORTED_BY_NAME):
            return f"{self._import(module or 'builtins')}.{bare}"
        if module:
            self._from[module].add(bare)
        return bare

    def own(self, path: Path) -> str:
        module, rest = self.index.split(path)
        if module == self.module and not self._in_class(rest[0]):
            return ".".join(rest)
        package = module[1:] if is_imported(module) else (self.index.module.name, *module)
        return ".".join((self._import(".".join(package)), *rest))

    def evaluated(self, path: Path) -> str | None:
        """The same for what Python works out if it runs the stub. None if that is inside a class not yet finished."""
        module, rest = self.index.split(path)
        if module != self.module or self.scope[len(module) :][:1] != rest[:1]:
            return self.own(path)
        return ".".join(path[len(self.scope) :]) or None if path[: len(self.scope)] == self.scope else None

    def value(self, value: Value) -> str:
        return self.evaluated(value.member) or "..." if value.member else super().value(value)

    def tensor(self) -> str:
        self.tensor_name = self.private("Tensor")
        return self.tensor_name

    def imports(self) -> list[Import]:
        certain = {*sys.stdlib_module_names, "typing_extensions", self.index.module.name.partition(".")[0]}
        whole = [Import(m, (), alias, m.partition(".")[0] not in certain) for m, alias in sorted(self._modules)]
        return whole + [Import(module, tuple(sorted(names))) for module, names in sorted(self._from.items())]
