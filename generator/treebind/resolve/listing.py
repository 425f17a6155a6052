"""The model as plain data: a flat list of the public declarations, and the whole of it for JSON."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from treebind.config.paths import include_name
from treebind.model.declarations import Alias, Declaration, Declared, Enum, Function, Record, Variable
from treebind.model.types import Array, is_const, unaliased
from treebind.model.unit import Model

FORMAT_VERSION = 1


class Row(NamedTuple):
    """One public declaration that is not a template."""

    kind: str
    """`function`, `method`, `constructor`, `class`, `enum`, `enumerator`, `alias` or `field`."""
    name: str
    params: int | None
    value: int | None
    const: bool
    static: bool
    file: str
    """Relative to the deepest include folder that holds it."""
    line: int


def list_declarations(model: Model, include_dirs: Iterable[str] = ()) -> list[Row]:
    """The rows of the inputs, by file and line."""
    folders = tuple(include_dirs)
    labels = {path: include_name(path, folders) for path in model.inputs}
    rows = [
        row._replace(file=labels[row.file])
        for declaration in model.declarations
        for row in _rows(declaration)
        if row.file in labels
    ]
    return sorted(rows, key=lambda r: (r.file, r.line, r.name, r.kind, r.params or 0, r.const, r.static))


def _row(
    kind: str,
    of: Declared,
    params: int | None = None,
    value: int | None = None,
    const: bool = False,
    static: bool = False,
) -> Row:
    return Row(kind, of.name, params, value, const, static, of.location.file, of.location.line)


def _rows(declaration: Declaration) -> Iterator[Row]:
    if declaration.access != "public" or declaration.template is not None:
        return
    match declaration:
        case Function(kind="function" | "method" | "constructor", deleted=False):
            count = len(declaration.parameters)
            yield _row(declaration.kind, declaration, count, const=declaration.const, static=declaration.static)
        case Variable(kind="field"):
            yield _row("field", declaration, const=is_const(declaration.type))
        case Alias():
            yield _row("alias", declaration)
        case Enum(complete=True):
            if not declaration.unnamed:
                yield _row("enum", declaration)
            for enumerator in declaration.enumerators:
                yield _row("enumerator", enumerator, value=enumerator.value)
        case Record(complete=True):
            if not declaration.unnamed:
                yield _row("class", declaration)
            for member in declaration.members:
                yield from _rows(member)


def model_as_data(model: Model) -> dict[str, object]:
    """The model as dicts and lists. Each node names its class under `node`, and fields at their default are left out."""
    return {"format_version": FORMAT_VERSION, "inputs": list(model.inputs), "declarations": _data(model.declarations)}


@cache
def _fields(node: type) -> tuple[tuple[str, object], ...] | None:
    return tuple((f.name, f.default) for f in dataclasses.fields(node)) if dataclasses.is_dataclass(node) else None


def _data(value: object) -> object:
    if (fields := _fields(type(value))) is not None:
        data: dict[str, object] = {"node": type(value).__name__}
        for name, default in fields:
            item = getattr(value, name)
            if item is not default and (type(item) is not type(default) or item != default):
                data[name] = _data(item)
        return data
    if isinstance(value, tuple):
        return value._asdict() if hasattr(value, "_asdict") else [_data(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
