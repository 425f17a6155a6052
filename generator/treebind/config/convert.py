"""TOML tables as structs. msgspec checks the values; this adds each fault's line, its fix, and words that TOML uses."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from msgspec import Struct, ValidationError, convert
from msgspec.structs import FieldInfo, fields

from treebind.base.diagnostics import Location, TreebindError

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
Locate = Callable[[KeyPath], Location]

_SCALARS = {str: "a string", int: "an integer", bool: "true or false"}


def suggestion(word: str, known: Iterable[str]) -> str:
    """A fix that names the closest known word, or nothing if none is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else ""


@cache
def keys_of(cls: Any) -> dict[str, FieldInfo]:
    """The fields that a file can set. A `location` is filled in by the loader."""
    return {field.name: field for field in fields(cls) if field.name != "location"}


def alternatives(annotation: Any) -> list[Any]:
    """The members of a union but None, which TOML cannot spell."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return [member for member in members if member is not NoneType]


def from_table(cls: type[T], table: Mapping[str, object], locate: Locate, path: KeyPath = ()) -> T:
    """Make a `cls`, or raise for the first key that is unknown, missing or of the wrong type."""
    keys = keys_of(cast(type, cls))
    values: dict[str, object] = {}
    for key, value in table.items():
        if key not in keys:
            raise TreebindError("unknown-key", f"unknown key `{key}`", locate((*path, key)), _key_fix(key, cls))
        values[key] = _convert(keys[key].type, value, locate, (*path, key))
    for key, field in keys.items():
        if key not in values and field.required:
            raise TreebindError("missing-key", f"`{_name(path)}` needs the key `{key}`", locate(path))
    if hasattr(cls, "location"):
        values["location"] = locate(path)
    return cls(**values)


def _key_fix(key: str, cls: type) -> str:
    from treebind.config.file import ConfigFile
    from treebind.config.rules import Rule

    if cls is Rule and key in keys_of(ConfigFile):
        return f"`{key}` is a top-level key: move it above the first [[rule]]"
    if cls is ConfigFile and key in keys_of(Rule) and key not in ("input", "include"):
        return f"`{key}` is a rule's key: put it in a [[rule]] table, with a `match`"
    return suggestion(key, keys_of(cls)) or f"the keys here are {', '.join(sorted(keys_of(cls)))}"


def _convert(annotation: Any, value: Any, locate: Locate, path: KeyPath) -> object:
    """Tables are entered here, since msgspec's errors name neither a line nor a mapping's key."""
    options = alternatives(annotation)
    for option in options:
        item = next(iter(get_args(option)), None)
        if isinstance(value, dict) and _is_table(option):
            return from_table(option, value, locate, path)
        if isinstance(value, dict) and get_origin(option) is Mapping:
            return {key: _convert(get_args(option)[1], value[key], locate, (*path, key)) for key in value}
        if isinstance(value, list) and _is_table(item):
            return tuple(_convert(item, entry, locate, (*path, index)) for index, entry in enumerate(value))
    try:
        is_lone = isinstance(value, str) and tuple[str, ...] in options and str not in options
        return convert([value] if is_lone else value, annotation)
    except ValidationError:
        words = [word for option in options for word in get_args(option) if isinstance(word, str)]
        message = (
            f"`{_name(path)}` must be {' or '.join(map(_describe, options))}, not {json.dumps(value, default=str)}"
        )
        raise TreebindError("bad-value", message, locate(path), suggestion(str(value), words)) from None


def _is_table(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Struct)


def _describe(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return " or ".join(map(json.dumps, get_args(annotation)))
    if get_origin(annotation) is tuple:
        item = get_args(annotation)[0]
        if _is_table(item):
            return "a list of tables (in double brackets)"
        return "a list of strings" if item is str else f"a list, each {' or '.join(map(_describe, alternatives(item)))}"
    return _SCALARS.get(annotation, "a table")


def _name(path: KeyPath) -> str:
    return ".".join(step for step in path if isinstance(step, str))
