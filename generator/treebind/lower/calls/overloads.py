"""Chooses among the functions that share a Python name, and puts them in the order in which they are tried.

Overloads that Python cannot tell apart form a group, of which one is bound: the one with the most outputs. Twins that
differ only in constness or in how they take text are served by it. If several have the most outputs, those are
skipped, and the choice is made among the rest. But a deprecated one gives way, as does a twin that takes other text.
"""

from collections.abc import Iterable
from typing import Literal

from treebind.lower.calls.binding import Binding
from treebind.lower.calls.handed_out import without_none
from treebind.lower.calls.steps import Step
from treebind.lower.context import Context
from treebind.lower.handling import is_owned, with_handling
from treebind.lower.namespaces import Path
from treebind.lower.skip import Skip
from treebind.model.queries import identity, symbol_of
from treebind.model.spelling import spell
from treebind.model.types import Reference, unaliased
from treebind.surface.items import Function
from treebind.surface.types import PyType

_ALIKE = ("scalar", "text", "string")


def resolve_overloads(context: Context, path: Path, bindings: list[Binding]) -> tuple[Function | None, list[Binding]]:
    """The function at `path`, and the bindings that it is made of."""
    if not all(binding.is_static for binding in bindings):
        for binding in bindings:
            if binding.is_static:
                _skip(context, binding, "name-collision", f"the instance method `{path[-1]}` has the name")
        bindings = [binding for binding in bindings if not binding.is_static]
    groups: dict[tuple[PyType, ...], list[Binding]] = {}
    for binding in bindings:
        groups.setdefault(_inputs(binding), []).append(binding)
    chosen = sorted((winner for group in groups.values() for winner in _choose(context, path, group)), key=_order)
    if not chosen:
        return None, []
    first = chosen[0]
    is_free = first.plan.role == "function"
    kind: Literal["static", "function", "method"] = "static" if first.is_static else "function" if is_free else "method"
    overloads = tuple(with_handling(context, binding) for binding in chosen)
    return Function(name=path[-1], overloads=overloads, kind=kind, abstract=all(o.pure for o in overloads)), chosen


def _inputs(binding: Binding) -> tuple[PyType, ...]:
    """Without the variables that may be only outputs, since a call that leaves those out cannot choose by them."""
    taken = (step.input for step in binding.steps if step.input)
    return tuple(each.type for each in taken if not each.is_optional_variable)


def _outputs(binding: Binding) -> int:
    return sum(step.output is not None for step in binding.steps)


def _order(binding: Binding) -> tuple[object, ...]:
    return binding.rank, _optional(binding), [parameter.name for parameter in binding.overload.parameters]


def _optional(binding: Binding) -> int:
    return sum(parameter.default is not None for parameter in binding.overload.parameters)


def _preference(binding: Binding) -> tuple[object, ...]:
    function = binding.function
    moves = any(isinstance(type_ := unaliased(p.type), Reference) and type_.rvalue for p in function.parameters)
    is_mirrored = any(step.kind == "receiver" and step.index for step in binding.steps)
    hidden = sum(step.kind == "hidden" for step in binding.steps)
    demerits = (
        function.ref_qualifier == "&&",
        function.deprecated is not None,
        is_mirrored,
        moves,
        hidden,
        -_optional(binding),
        sum(parameter.kind == "positional" for parameter in binding.overload.parameters),
    )
    return -_outputs(binding), demerits, function.const, binding.rank, _passed(binding)


def _passed(binding: Binding) -> list[str]:
    """The parameter types, with what makes no difference to Python left out."""

    def essence(step: Step) -> str:
        if step.kind == "object" or (step.kind == "value" and step.conversion and step.conversion.category in _ALIKE):
            return ""
        return spell(step.conversion.type) if step.conversion else repr(step.input.wire) if step.input else step.kind

    return [essence(step) for step in binding.steps if step.kind != "receiver"]


def _is_undecided(best: Binding, rival: Binding) -> bool:
    """Whether only the types of their outputs tell them apart, and Python would see that difference."""

    def outputs(binding: Binding) -> list[PyType]:
        return [without_none(step.output.type) for step in binding.steps if step.output]

    is_superseded = rival.function.deprecated is not None and best.function.deprecated is None
    takes_other_text = outputs(rival) == outputs(best) and _input_types(rival) != _input_types(best)
    return _outputs(rival) == _outputs(best) and not is_superseded and not takes_other_text


def _input_types(binding: Binding) -> list[str]:
    return [identity(binding.function.parameters[step.index].type) for step in binding.steps if not step.output]


def _choose(context: Context, path: Path, group: list[Binding]) -> Iterable[Binding]:
    best, *others = sorted(group, key=_preference) if group[1:] else group
    twins = [
        other
        for other in others
        if _passed(other) == _passed(best) and (other.function.name == best.function.name or symbol_of(other.function))
    ]
    rivals = [other for other in others if not any(other is twin for twin in twins)]
    if _outputs(best) and any(_is_undecided(best, rival) for rival in rivals):
        for binding in (each for each in group if _outputs(each) == _outputs(best)):
            _skip(context, binding, "ambiguous-overload", "another overload differs only in the types of its outputs")
        if simpler := [binding for binding in group if _outputs(binding) < _outputs(best)]:
            yield from _choose(context, path, simpler)
        return
    for rival in rivals:
        if rival.function.simple_name != best.function.simple_name:
            _skip(context, rival, "name-collision", f"`{best.function.name}` has the same Python name and parameters")
        else:
            why = "returns more outputs" if _outputs(rival) < _outputs(best) else "takes the same Python arguments"
            _skip(context, rival, "shadowed-overload", f"another overload {why}")
    for binding in (best, *twins):
        context.report.bound(binding.function, path, binding.guesses, is_owned=is_owned(binding))
    yield best


def _skip(context: Context, binding: Binding, reason: str, detail: str) -> None:
    function = binding.function
    match = f"{function.name}({', '.join(identity(parameter.type) for parameter in function.parameters)})"
    name = function.simple_name if function.simple_name.isidentifier() else "operation"
    context.report.skipped(function, Skip(reason, detail, f'rename = "{name}_{len(function.parameters)}"', match=match))
