"""Constant C++ expressions as Python values."""

import math

from treebind.base.structs import replace
from treebind.lower.context import Context
from treebind.lower.types.conversion import Conversion
from treebind.lower.types.enums import members_of
from treebind.model.arithmetic import shortest_single
from treebind.model.declarations import Constant, Expression
from treebind.model.types import Named
from treebind.plan import expressions as x
from treebind.surface.items import Value
from treebind.surface.types import BOOL, NONE, STR, Integer, PyType, Real, Union

_EMPTY = ("{}", "{ }")


def known_value(context: Context, conversion: Conversion, expression: Expression) -> tuple[Value, x.Expression] | None:
    """The Python value of an expression, and a constant that converts to it, if it can be known without compiling."""
    python = conversion.gives or conversion.accepts or NONE
    options = python.options if isinstance(python, Union) else (python,)
    is_empty = expression.text in _EMPTY or expression.text.replace(" ", "").endswith(("string()", "string{}"))
    if NONE in options and (expression.null or expression.text in _EMPTY or expression.text.endswith("nullopt")):
        return Value("None"), x.NULL
    if conversion.category == "custom" and isinstance(conversion.type, Named):
        return _named_enumerator(context, conversion.type, expression)
    if len(options) > 1 + (NONE in options) or conversion.category not in (
        "scalar",
        "text",
        "string",
        "container",
        "address",
    ):
        return None
    value: Constant | None = expression.value
    if is_empty and conversion.category != "container":
        value = "" if conversion.category == "string" else 0
    if expression.null and conversion.category == "address":
        value = 0
    if value is None:
        return None
    entry = next((context.types.entries.get(key) for key in conversion.needs), None)
    if entry and entry.kind in ("enum", "strings"):
        member = next((member for member in members_of(context, entry) if member.enumerator.value == value), None)
        if member is None:
            return None
        named = Value(repr(member.name)) if entry.kind == "strings" else Value(repr(value), (*entry.path, member.name))
        return named, member.value
    plain = _as(options[0], value, conversion.category == "scalar")
    return None if plain is None else (Value(repr(plain)), x.Known(plain))


def _named_enumerator(context: Context, type_: Named, expression: Expression) -> tuple[Value, x.Expression] | None:
    """An enum with a caster of its own says, by the rule `strings`, that the caster gives enumerators' names."""
    enum = context.model.enum(replace(type_, name=type_.name.removeprefix("::")))
    for enumerator in enum.enumerators if enum and context.rules.of(enum).strings else ():
        if expression.value is not None and enumerator.value == expression.value:
            name = context.rules.of(enumerator).rename or enumerator.simple_name.removesuffix("_")
            return Value(repr(name)), x.Static(type_, enumerator.simple_name)
    return None


def _as(python: PyType, value: Constant, is_scalar: bool) -> Constant | None:
    """The value after C++'s conversion to the type."""
    if isinstance(value, str):
        return value if python == STR and "\0" not in value and not is_scalar else None
    if not math.isfinite(value):
        return None
    if python == BOOL:
        return bool(value)
    if isinstance(python, Real):
        return shortest_single(value) if python.bits == 32 else float(value)
    if isinstance(python, Integer):
        lowest = -(1 << (python.bits - 1)) if python.signed else 0
        return (int(value) - lowest) % (1 << python.bits) + lowest
    return chr(int(value)) if python == STR and is_scalar and 0 < value < 128 else None


def unknown_value(context: Context, expression: Expression) -> Value:
    from treebind.lower.types.normalising import normalised

    return Value(code=normalised(context.model, expression))
