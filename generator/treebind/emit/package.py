"""What `__init__.py` adds to the extension: docstrings, `__all__`, signatures, and the habits of classes."""

import ast
from collections.abc import Iterator

from treebind.base.bundled import bundled_text
from treebind.surface.imported import dotted_name, is_imported
from treebind.surface.index import Index
from treebind.surface.items import Attribute, Class, Function, Module, Overload
from treebind.surface.signatures import Speller, literal_of
from treebind.surface.types import Own
from treebind.surface.walk import Path, walk

SUPPORT = "_treebind_support"


def support_source() -> str:
    return bundled_text("runtime/python/support.py")


def public_names(module: Module, extra: str = "") -> list[str]:
    """A variable that C++ may change is not among them, since `import *` would freeze its value."""
    names = (each.name for each in module.members if not (isinstance(each, Attribute) and each.live))
    return [name for name in dict.fromkeys((*names, *_defined_by(extra, module.name))) if not name.startswith("_")]


def _defined_by(code: str, package: str) -> Iterator[str]:
    try:
        pending = list(ast.parse(code).body)
    except (SyntaxError, ValueError):
        return  # Importing the package says what is wrong, and where.
    for node in pending:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            is_own = node.level or (node.module or "").partition(".")[0] == package
            exported = (each for each in node.names if each.name != "*" and (is_own or each.asname == each.name))
            yield from (each.asname or each.name for each in exported)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = (part for target in targets for part in ast.walk(target))
            yield from (part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store))
    return


def completions(module: Module) -> Iterator[str]:
    """Lines of Python, to be run after the extension's names are imported."""
    index = Index(module)
    for path, item in walk(module):
        at = _place(path)
        if isinstance(item, Module):
            yield f"{at}.__doc__ = {item.doc!r}"
            yield from (f"{at}.__all__ = [", *(f'    "{name}",' for name in public_names(item)), "]")
        elif isinstance(item, Class) and item.kind != "dict" and not item.by_hand:
            yield from _of_class(at, item, path, _Annotations(index, index.split(path)[0]))
        elif isinstance(item, Attribute) and item.instances:
            table = ", ".join(f"{_place(each.path)}: {each.keys!r}" for each in item.instances)
            targets = f"{item.name} = {at}" if len(path) == 1 else at
            yield f"{targets} = _support.Template({item.name!r}, __name__, {{{table}}})"


class _Annotations(Speller):
    """Spells types so that a tool can evaluate them in a module, once it has imported their first names."""

    def __init__(self, index: Index, module: Path) -> None:
        self._index, self._module = index, module

    def foreign(self, name: str) -> str:
        return "object" if name.startswith("treebind.") else name

    def own(self, path: Path) -> str:
        if is_imported(path):
            return dotted_name(path)
        module, rest = self._index.split(path)
        return ".".join(rest if module == self._module else (self._index.module.name, *path))

    def tensor(self) -> str:
        return "object"


def _place(path: Path) -> str:
    return ".".join(("_extension", *path))


def _of_class(at: str, item: Class, path: Path, speller: Speller) -> Iterator[str]:
    attributes = (each for each in item.members if isinstance(each, Attribute) and not each.static)
    fields = {each.name: speller.type(each.type) for each in attributes if item.kind != "exception"}
    # A line for each field, so that edits to different parts of a struct merge.
    parameters = [f"    {f'{word}, '!r}" for word in _parameters(item, path)] or ["    ''"]
    annotations = [f"    {name!r}: {type_!r}," for name, type_ in fields.items()]
    yield from (f"_support.describe({at}, (", *parameters, "), {", *annotations, "})")
    habits = item.habits
    for function, names in (("show", habits.shown), ("pickle", habits.pickled)):
        if names:
            yield from (f"_support.{function}(", f"    {at},", *(f"    {name!r}," for name in names), ")")
    if habits.completes_inequality:
        yield f"_support.complete_inequality({at})"
    if habits.ignored_overrides:
        ignored = {each.name: (each.why, each.partly) for each in habits.ignored_overrides}
        yield f"_support.guard_overrides({at}, {ignored!r})"


def _parameters(item: Class, path: Path) -> list[str]:
    """Those of the only constructor, or of the only one besides the copy."""
    found = [each for each in item.members if isinstance(each, Function) and each.name == "__init__"]
    overloads = [overload for each in found for overload in each.overloads]
    proper = [each for each in overloads if [p.type for p in each.parameters] != [Own(path)]] or overloads
    return list(_words(proper[0])) if len(proper) == 1 else ["*args, **kwargs"]


def _words(overload: Overload) -> Iterator[str]:
    """Types are quoted, and a default that is no literal is `...`, so that the text needs no names."""
    by_name = {parameter.name: parameter for parameter in overload.parameters}
    for word in Speller().parameters(overload.parameters):
        if (parameter := by_name.get(word.partition(":")[0])) is None:
            yield word
            continue
        default = parameter.default
        is_literal = default and not default.member and literal_of(default) is not ...
        value = f" = {Speller().value(default) if default and is_literal else '...'}" if default else ""
        yield f"{parameter.name}: {Speller().type(parameter.type)!r}{value}"
