"""The JSON Schema of `treebind.toml`, for editors. `python -m treebind.config.schema` prints it."""

import ast
import inspect
import json
import sys
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

from treebind.config.convert import alternatives, keys_of
from treebind.config.file import ConfigFile
from treebind.config.rules import Rule

Schema = dict[str, object]
_TYPES = {str: "string", int: "integer", bool: "boolean"}


def render_schema() -> str:
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "treebind.toml", **_table(ConfigFile)}
    return json.dumps(schema, indent=2) + "\n"


def _table(cls: type) -> Schema:
    keys, descriptions = keys_of(cls), _descriptions(cls)
    required = [key for key, field in keys.items() if field.required] + ["match"] * (cls is Rule)
    return {
        "type": "object",
        "additionalProperties": False,
        **({"required": required} if required else {}),
        "properties": {key: descriptions.get(key, {}) | _union(field.type) for key, field in keys.items()},
    }


def _union(annotation: Any) -> Schema:
    options = [_single(option) for option in alternatives(annotation)]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _single(annotation: Any) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"type": ["array", "string"] if arguments[0] is str else "array", "items": _union(arguments[0])}
    if origin is Mapping:
        return {"type": "object", "additionalProperties": _union(arguments[1])}
    return {"type": _TYPES[annotation]} if annotation in _TYPES else _table(annotation)


def _descriptions(cls: type) -> dict[str, Schema]:
    """The docstring below each field, which only the source has."""
    found: dict[str, Schema] = {}
    for pair in pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(cls)).body[0])):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = {"description": " ".join(text.split())}
    return found


if __name__ == "__main__":
    sys.stdout.write(render_schema())
