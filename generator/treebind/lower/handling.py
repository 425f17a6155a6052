"""What becomes of values beyond what their Python types say. Only the diff reads this."""

from treebind.base.structs import replace
from treebind.contracts.as_rules import toml_text
from treebind.contracts.contract import value_of
from treebind.contracts.facets import Extent, Items, Shape
from treebind.contracts.notation import Notation
from treebind.lower.calls.binding import Binding
from treebind.lower.calls.steps import Step
from treebind.lower.context import Context
from treebind.model.declarations import Function, Record, Variable
from treebind.model.queries import (
    builtin_name,
    class_in,
    function_in,
    pointee,
    referent,
    std_name,
    type_arguments,
)
from treebind.model.types import Array, Named, Pointer, Reference, Type, is_const, unaliased
from treebind.rules.rulebook import parameter_name
from treebind.surface.items import Handling, Overload


def is_owned(binding: Binding) -> bool:
    return bool(binding.result.output and binding.result.output.is_owned)


def with_handling(context: Context, binding: Binding) -> Overload:
    function, overload = binding.function, binding.overload
    # The value of a `__setitem__` is no parameter of the operator.
    steps = {step.input.name: step for step in binding.steps if step.input and step.index < len(function.parameters)}
    parameters = tuple(
        replace(each, handling=_of_parameter(context, function, steps[each.name])) if each.name in steps else each
        for each in overload.parameters
    )
    outputs = [parameter_name(function, step.index) for step in binding.steps if step.output]
    outputs = ["return"] * bool(binding.result.output) + outputs
    receiver = value_of(context.contracts.of(function).receiver.fate)
    handling = Handling(
        outputs=tuple(outputs) if len(outputs) > 1 else (),
        owned=is_owned(binding),
        destroyed=receiver is not None and receiver.kind == "destroyed",
        tick=_tick(function.result),
    )
    return replace(overload, parameters=parameters, handling=handling)


def _of_parameter(context: Context, function: Function, step: Step) -> Handling:
    declared = unaliased(function.parameters[step.index].type)
    facets = context.contracts.of(function)[step.index]
    fate, extent = value_of(facets.fate), value_of(facets.extent)
    handling = Handling(
        destroyed=fate is not None and fate.kind == "destroyed",
        length=_length(function, extent) if step.checks or isinstance(extent, Shape) or _is_fixed(extent) else "",
        arguments=_argument_names(declared),
        tick=_tick(declared),
    )
    if step.kind != "object" or not class_in(pointee(declared) or declared):
        return handling
    if not isinstance(declared, Pointer | Reference):
        return replace(handling, passing="copy")
    is_moved = isinstance(declared, Reference) and declared.rvalue
    return handling if is_moved or is_const(declared.target) else replace(handling, passing="shared")


def _argument_names(type_: Type) -> tuple[str, ...]:
    plain = unaliased(referent(type_))
    inner = type_arguments(plain) if isinstance(plain, Named) and std_name(plain) == "function" else [type_]
    signature = next(map(function_in, inner), None)
    names = tuple(signature.names) if signature else ()
    return names if sum(map(bool, names)) > 1 else ()


def _is_fixed(extent: Extent | None) -> bool:
    return isinstance(extent, Items) and isinstance(extent.count, int)


def _length(function: Function, extent: Extent | None) -> str:
    names = [parameter_name(function, index) for index in range(len(function.parameters))]
    return toml_text(Notation(names).extent_text(extent)).replace('"', "") if extent else ""


def handling_of_variable(variable: Variable, owner: Record | None) -> Handling:
    plain = unaliased(variable.type)
    is_text = isinstance(plain, Array) and builtin_name(plain.element) == "char"
    members = owner.members if owner and not variable.static else None
    return Handling(
        bits=variable.bit_width or 0,
        capacity=(plain.length or 0) if is_text and isinstance(plain, Array) else 0,
        tick=_tick(plain),
        zeroed=members is not None and not variable.initializer and not any(map(_may_set_fields, members)),
    )


def _may_set_fields(member: object) -> bool:
    return isinstance(member, Function) and member.kind == "constructor" and not (member.defaulted or member.deleted)


def _tick(type_: Type) -> str:
    if not std_name(referent(type_)):
        return ""
    from treebind.lower.ticks import ticks_in

    coarsest = max(ticks_in(type_), default=0)
    return str(coarsest) if coarsest else ""
