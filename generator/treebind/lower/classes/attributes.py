"""Fields, variables and constants."""

from treebind.base.structs import replace
from treebind.lower.calls.borrowing import constancy, ties_of_field
from treebind.lower.calls.statements import deprecation_warning
from treebind.lower.calls.structs import length_notes
from treebind.lower.classes.access import VALUE, access
from treebind.lower.classes.pointer_fields import field_access
from treebind.lower.classes.protocols import UNUSED, self_of
from treebind.lower.context import Context
from treebind.lower.cuda.attributes import DeviceAccess, device_access
from treebind.lower.handling import handling_of_variable
from treebind.lower.naming import PYTHONS_OWN, python_name, unique
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.skip import Skip
from treebind.lower.types.values import known_value, unknown_value
from treebind.model.declarations import Macro, Variable
from treebind.model.queries import class_in, referent
from treebind.model.types import Array, Reference, is_const, unaliased
from treebind.plan import actions as do
from treebind.plan import expressions as x
from treebind.plan.attributes import AttributePlan, ConstantPlan
from treebind.plan.ties import Ties
from treebind.plan.types import Needs
from treebind.surface.items import Attribute, Value
from treebind.surface.types import BOOL, INT, STR, Real


def lower_macro(context: Context, macro: Macro) -> Attribute:
    name = python_name(macro.name, context.admit(macro), context.settings, recase=False)
    value = macro.value
    python = (
        STR
        if isinstance(value, str)
        else BOOL
        if isinstance(value, bool)
        else INT
        if isinstance(value, int)
        else Real(64)
    )
    return Attribute(
        name=name,
        type=python,
        static=True,
        value=Value(repr(value)),
        doc=macro.doc.text,
        origin=origin(macro),
        plan=context.plans.add(ConstantPlan(x.Known(value))),
    )


def lower_variable(context: Context, variable: Variable, owner: Entry | None) -> Attribute:
    rule = context.admit(variable)
    if variable.template:
        raise Skip("template", "it is a template", advice="name an instance with a constant of your own")
    is_field = owner is not None and not variable.static
    place: x.Expression
    if owner:
        place = x.Field(x.SELF, variable.simple_name) if is_field else x.Static(owner.absolute, variable.simple_name)
    else:
        place = x.Static(None, variable.name)
    if on_device := device_access(context, variable, place, VALUE):
        return _of_device(context, variable, owner if is_field else None, on_device)
    type_ = referent(variable.type)
    is_packed = owner is not None and "packed" in (*owner.record.attributes, *variable.attributes)
    if is_field and is_packed and (isinstance(unaliased(type_), Array) or class_in(type_)):
        place = x.Packed(place)
    try:
        if owner and is_field:
            conversion, output, setter = field_access(context, rule, variable, owner.record, type_, place)
        else:
            conversion, output, setter = access(context, rule, variable, type_, place)
    except Skip as skip:
        if skip.reason in ("raw-pointer", "function-pointer"):
            raise Skip(
                skip.reason, skip.detail, "address = true", advice="this exposes the address as an int"
            ) from None
        raise
    is_constant = not is_field and is_const(type_)
    name = python_name(variable.simple_name, rule, context.settings, recase=not is_constant)
    attribute = Attribute(
        name=unique(name, PYTHONS_OWN),
        type=output.type,
        static=not is_field,
        handling=handling_of_variable(variable, owner.record if owner else None),
        doc=variable.doc.text,
        deprecated=variable.deprecated,
        origin=origin(variable),
    )
    needs: Needs = conversion.needs if conversion else frozenset()
    initialiser = context.initial_values.of(variable, owner.record) if owner and is_field else variable.initializer
    if (is_constant or is_field) and initialiser and conversion:
        known = known_value(context, conversion, initialiser)
        value = known[0] if known else unknown_value(context, initialiser)
        attribute = replace(attribute, initial=value) if is_field else replace(attribute, value=value)
        if is_constant and known and known[1] != x.NULL:
            python = STR if conversion.category == "text" and not rule.bytes else output.type
            return replace(attribute, type=python, plan=context.plans.add(ConstantPlan(output.expression, needs)))
    text = str(variable.initializer.value) if variable.initializer else ""
    if is_constant and isinstance(output.expression, x.GiveArray) and output.type == STR and "\0" in text:
        # A constant array of characters goes on after a null one.
        return replace(attribute, value=Value(repr(text)), plan=context.plans.add(ConstantPlan(x.Known(text))))
    attribute = replace(attribute, live=not is_field)
    warning = deprecation_warning(variable)
    this = self_of(owner) if owner and is_field else UNUSED
    get_ties, set_ties = Ties(flags=constancy(Reference(type_))), Ties()
    if owner and is_field:
        get_ties, set_ties = ties_of_field(context, variable.simple_name, variable.type, owner.record)
        if output.views_data:
            get_ties = replace(get_ties, flags=get_ties.flags | {"views"})
        if context.contracts.scene.moving.may_move_by_assigning(variable, owner.record):
            set_ties = replace(set_ties, moved=(0,))
    plan = AttributePlan(
        kind="property" if is_field else "variable",
        get=do.Body((this,), (*warning, do.Return(output.expression))),
        get_ties=get_ties if output.borrows else Ties(),
        needs=needs,
    )
    if setter is None or is_const(type_):
        return replace(attribute, plan=context.plans.add(plan))
    notes = length_notes(context, owner.record, variable) if owner and is_field else ()
    ties = replace(set_ties, stored=(1,) * setter.stores, retainer=0 if is_field else "forever")
    plan = replace(
        plan, set=do.Body((this, do.Formal(setter.wire, VALUE.name)), (*warning, setter.action, *notes)), set_ties=ties
    )
    return replace(attribute, accepts=setter.accepts, plan=context.plans.add(plan))


def _of_device(context: Context, variable: Variable, owner: Entry | None, way: DeviceAccess) -> Attribute:
    """`owner` is None but for a field."""
    this, warning = self_of(owner) if owner else UNUSED, deprecation_warning(variable)
    is_writable = not is_const(variable.type)
    plan = AttributePlan(
        kind="property" if owner else "variable",
        get=do.Body((this,), (*warning, do.Return(way.read))),
        set=do.Body((this, do.Formal(way.wire, VALUE.name)), (*warning, way.write)) if is_writable else None,
        set_ties=Ties(stored=(1,)) if way.stores else Ties(),
        needs=way.needs,
    )
    return Attribute(
        name=unique(python_name(variable.simple_name, context.rules.of(variable), context.settings), PYTHONS_OWN),
        type=way.gives,
        accepts=way.accepts if is_writable else None,
        static=owner is None,
        live=owner is None,
        doc=variable.doc.text,
        deprecated=variable.deprecated,
        origin=origin(variable),
        plan=context.plans.add(plan),
    )
