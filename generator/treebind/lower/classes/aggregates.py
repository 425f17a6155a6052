"""Plain structs as values: made with keywords, printed field by field, and pickled."""

from collections.abc import Iterator
from contextlib import suppress

from treebind.analysis.hierarchy import functions_of
from treebind.base.structs import replace
from treebind.lower.calls.binding import MAX_PARAMETERS, bind_call
from treebind.lower.calls.statements import Site
from treebind.lower.classes.attributes import lower_variable
from treebind.lower.context import Context
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip
from treebind.model import declarations as cpp
from treebind.model.types import Array, Builtin, Named, unaliased
from treebind.plan import actions as do
from treebind.plan import expressions as x
from treebind.plan import wires
from treebind.plan.calls import CallPlan
from treebind.surface.items import Attribute, Function, Habits, Overload, Parameter, Value
from treebind.surface.types import NONE, OBJECT, STR, Plain, PyType

_Field = tuple[cpp.Variable, Attribute | None]


def fields_of_aggregate(context: Context, record: cpp.Record) -> list[cpp.Variable] | None:
    """Those of its bases first. None if the class has constructors of its own, or state that Python cannot see."""
    lineage = [record, *(parent for _, parent in context.hierarchy.ancestors(record))]
    if context.hierarchy.is_polymorphic(record) or not all(_is_plain(context, each) for each in lineage):
        return None
    # A base that is there twice stands twice in the lineage, so its fields clash.
    names = [field.simple_name for each in lineage for field in each.fields]
    return list(_fields_in_order(context, record, set())) if len(set(names)) == len(names) else None


def _is_plain(context: Context, record: cpp.Record) -> bool:
    return not (
        record.key == "union"
        or len(context.hierarchy.bases(record)) < len(record.bases)
        or any(each.access != "public" for each in record.fields)
        or any(base.virtual or base.access != "public" for base in record.bases)
        or any(isinstance(each, cpp.Unreadable) or getattr(each, "constructors", False) for each in record.members)
        or any(not each.defaulted and not each.deleted for each in functions_of(record, "constructor"))
    )


def _fields_in_order(context: Context, record: cpp.Record, seen: set[Named]) -> Iterator[cpp.Variable]:
    seen.add(record.as_type)
    for _, parent in context.hierarchy.bases(record):
        if parent.as_type not in seen:
            yield from _fields_in_order(context, parent, seen)
    yield from record.fields


def add_value_habits(scope: Scope, entry: Entry) -> Habits:
    context = scope.context
    fields = [(each, _attribute(scope, entry, each)) for each in fields_of_aggregate(context, entry.record) or ()]
    if not any(attribute for _, attribute in fields):
        return Habits()
    is_made_empty = _add_keywords(scope, entry, fields)
    if not is_made_empty:
        _add_braces(scope, entry, [field for field, _ in fields])
    # Reading a pointer or a member of a union could follow an address that is not valid.
    safe = [
        attribute
        for field, attribute in fields
        if attribute and not field.in_union and field.deprecated is None and not context.traits.of(field.type).points
    ]
    names, habits = tuple(attribute.name for attribute in safe), Habits()
    if _declare(scope, entry, "__repr__", STR):
        habits = replace(habits, shown=(*names, *["..."] * (len(safe) < len(fields))))
    is_whole = len(safe) == len(fields) and all(attribute.accepts for attribute in safe)
    has_own = any(name in scope for name in ("__reduce__", "__getstate__", "__setstate__"))
    # `copy.copy` falls back on pickling, which would take what a `unique_ptr` holds from the original.
    if is_made_empty and is_whole and not has_own and context.traits.of_record(entry.record).copy:
        _declare(scope, entry, "__reduce__", Plain("tuple", (OBJECT, Plain("..."))))
        _declare(scope, entry, "__setstate__", NONE, Parameter("state", OBJECT, kind="positional"))
        habits = replace(habits, pickled=names)
    return habits


def _attribute(scope: Scope, entry: Entry, field: cpp.Variable) -> Attribute | None:
    if found := scope.attribute_of(field):
        return found
    with suppress(Skip):
        return lower_variable(scope.context, field, entry) if field.scope != entry.record.name else None
    return None


def _declare(scope: Scope, entry: Entry, name: str, result: PyType, *parameters: Parameter) -> bool:
    """A method that the package's Python code supplies, unless the class has its own."""
    if name in scope:
        return False
    overload = Overload(parameters=parameters, result=result, origin=origin(entry.record))
    scope.add(Function(name=name, kind="method", overloads=(overload,)))
    return True


def _add_keywords(scope: Scope, entry: Entry, fields: list[_Field]) -> bool:
    """The default constructor assigns each field that it is given. Returns whether there is such a constructor."""
    default = scope.default_constructor()
    parameters: list[Parameter] = []
    for position, (field, attribute) in enumerate(fields):
        if attribute and attribute.accepts:
            # After a gap, a position would mean another field than it does in C++.
            is_in_place = position == len(parameters) and not field.in_union
            is_keyword = not is_in_place or (bool(parameters) and parameters[-1].kind == "keyword")
            parameters.append(
                Parameter(attribute.name, attribute.accepts, Value(), "keyword" if is_keyword else "either")
            )
    if default is None or not 0 < len(parameters) <= MAX_PARAMETERS:
        return default is not None
    values = [x.Local(f"given_{parameter.name}") for parameter in parameters]
    assignments = (
        do.Run(x.Invoke(x.Function("assign", on=x.SELF), (x.Known(parameter.name), value)))
        for parameter, value in zip(parameters, values, strict=True)
    )
    formals = (*default.plan.code.parameters, *(do.Formal(wires.ANYTHING, value.name) for value in values))
    body = do.Body(formals, (*default.plan.code.actions, *assignments))
    plans = scope.context.plans
    plan: CallPlan = replace(default.plan, code=body, defaults=(x.Default(),) * len(parameters))
    scope.widen_default_constructor(
        replace(default.overload, parameters=tuple(parameters), takes_fields=True, plan=plans.add(plan))
    )
    return True


def _add_braces(scope: Scope, entry: Entry, fields: list[cpp.Variable]) -> None:
    """Where some field has no default or cannot be assigned, every field is an argument, as in a list of braces."""
    context, record = scope.context, entry.record
    traits = context.traits.of_record(record)
    is_awkward = any(field.in_union or isinstance(unaliased(field.type), Array) for field in fields)
    if is_awkward or record.bases or functions_of(record, "constructor") or traits.points or not traits.move:
        return
    constructor = cpp.Function(
        name=f"{record.name}::{record.simple_name}",
        scope=record.name,
        location=record.location,
        kind="constructor",
        result=Builtin("void"),
        access="private",
        parameters=tuple(cpp.Parameter(field.simple_name, field.type, _default(field, fields)) for field in fields),
    )
    with suppress(Skip):
        site = Site(owner=entry, callee=x.Constructor(aggregate=entry.absolute))
        scope.add_overload("__init__", bind_call(context, constructor, site))


def _default(field: cpp.Variable, fields: list[cpp.Variable]) -> cpp.Expression | None:
    is_constant = all(each.initializer and each.initializer.value is not None for each in fields[fields.index(field) :])
    return field.initializer if is_constant else None
