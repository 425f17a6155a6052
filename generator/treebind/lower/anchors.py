"""What an object points to for life, and something else may destroy: a joint's bodies, or a handle's node."""

from collections.abc import Iterator

from treebind.lower.context import Context
from treebind.lower.naming import python_name
from treebind.lower.removals import returned_field
from treebind.model.declarations import Function, Record, Variable
from treebind.model.queries import class_in
from treebind.model.types import Pointer, unaliased


def anchors_of(context: Context, item: Record) -> tuple[str, ...]:
    """The Python names of the fields and getters that give those objects."""
    if not item.complete or context.lending.is_transient(item):
        return ()
    if item.as_type not in context.anchors:
        members = (each for field in context.lending.fields(item) for each in _ways_to(context, item, field))
        names = (python_name(each.simple_name, context.rules.of(each), context.settings) for each in members)
        context.anchors[item.as_type] = tuple(names)
    return context.anchors[item.as_type]


def _ways_to(context: Context, item: Record, field: Variable) -> Iterator[Variable | Function]:
    lending = context.lending
    target = lending.record_in(field.type) if isinstance(unaliased(field.type), Pointer) else None
    if target is None or not lending.has_destroyer(target) or lending.destroys(item, target):
        return
    kin = lending.kin(target)
    if not kin.isdisjoint(lending.kin(item)):
        return
    if field.access == "public":
        # Anyone may assign it, unless it leads from a member to its holder.
        parts = (each.type for each in lending.fields(target) if not isinstance(unaliased(each.type), Pointer))
        yield from [field] * any((named := class_in(part)) and named.name == item.name for part in parts)
        return
    methods = [each for each in lending.methods(item) if not each.static]
    if any((named := class_in(p.type)) and named.name in kin for method in methods for p in method.parameters):
        return
    getters = (m for m in methods if not m.parameters and not m.virtual and class_in(m.result) == class_in(field.type))
    yield from [each for each in getters if returned_field(context.model, each) == field.simple_name][:1]
