"""Turns one C++ function into one Python overload."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from treebind.base.structs import replace
from treebind.contracts.c_habits import is_like_printf
from treebind.contracts.contract import value_of
from treebind.lower.calls.c_values import plan_characters, plan_reals, with_format
from treebind.lower.calls.converters import plan_converted
from treebind.lower.calls.defaults import with_defaults
from treebind.lower.calls.function_pointers import plan_callbacks, with_disposals
from treebind.lower.calls.lifetimes import plan_ties
from treebind.lower.calls.parameters import plan_parameters
from treebind.lower.calls.results import Result, plan_result
from treebind.lower.calls.statements import Site, actions_of
from treebind.lower.calls.steps import Call, Step
from treebind.lower.context import Context
from treebind.lower.cuda.launchers import HostLauncher
from treebind.lower.report import origin
from treebind.lower.skip import Skip, needless
from treebind.model.declarations import Function
from treebind.model.queries import referent, std_name
from treebind.model.types import (
    Pointer,
    Reference,
    is_const,
    unaliased,
)
from treebind.plan import wires
from treebind.plan.actions import Body, Formal
from treebind.plan.calls import CallPlan
from treebind.plan.expressions import SELF, Expression
from treebind.plan.types import NEEDS_NULL
from treebind.rules.rulebook import parameter_name
from treebind.surface.items import Overload, Parameter
from treebind.surface.types import NONE, Plain, PyType

MAX_PARAMETERS = 62
_FIX_THE_TYPES = (
    "call it from an inline function for each list of types, in a header of your own that is an input too, such as\n"
    "`static inline int set_name(thing* t, const char* name) { return set_option(t, NAME, name); }`"
)
COMPARISONS = frozenset({"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"})


class Binding(Struct, frozen=True):
    function: Function
    overload: Overload
    plan: CallPlan
    steps: Sequence[Step]
    result: Result
    guesses: tuple[str, ...]
    is_static: bool
    bound: Expression | None = None
    """For a subscript, what its index is checked against."""

    @property
    def rank(self) -> tuple[tuple[int, ...], ...]:
        return tuple(step.input.rank for step in self.steps if step.input)


def check_callable(context: Context, function: Function) -> None:
    """Raises `Skip` for what no signature could make up for."""
    context.admit(function)
    if function.deleted:
        raise needless("deleted", "it is deleted")
    if function.invalid:
        raise needless("invalid-instance", function.invalid)
    if function.template:
        raise Skip("template", "it is a template", f'instantiate = {{{_instance_name(function)} = "<int>"}}')
    if "global" in function.cuda:
        raise Skip("kernel", "it is a kernel, which only a function at namespace scope can be bound as")
    if function.cuda == {"device"}:
        raise Skip(
            "device-only", "it runs only on the GPU", advice="mark it `__host__ __device__`, or call it from a kernel"
        )
    if function.variadic and not is_like_printf(function):
        raise Skip("variadic", "Python cannot pass C's variable arguments", advice=_FIX_THE_TYPES)
    if why := context.model.dialect().set_aside.get(function.name):
        raise Skip(
            "only-c", why, advice="call it from a C source, through a function that a header of your own declares"
        )
    if function.consteval:
        raise Skip("consteval", "it can be called only while compiling")
    if len(function.parameters) > MAX_PARAMETERS:
        raise Skip("too-many-parameters", f"it has more than {MAX_PARAMETERS} parameters")


def _instance_name(function: Function) -> str:
    return f"{function.simple_name}_int" if function.simple_name.isidentifier() else "name"


def bind_call(context: Context, function: Function, site: Site) -> Binding:
    check_callable(context, function)
    rule, owner = context.rules.of(function), site.owner
    source = origin(function)
    if instance := (context.instance_of(owner) if owner else site.instance):
        source = context.within(instance, source)
    has_self = owner is not None and (site.receiver is not None or not function.static)
    is_constructor = function.kind == "constructor"
    call = Call(context, function, rule)
    result = Result(output=site.returns) if site.returns or is_constructor else plan_result(call)
    if result.output:
        call.result_borrows, call.result_views_data = result.output.borrows, result.output.views_data
    launcher = HostLauncher(call, site)
    planned = (*launcher.steps, *plan_callbacks(call), *plan_characters(call), *plan_reals(call))
    if converted := {step.index: step for step in plan_converted(call, site.receiver)}:
        planned = (*(step for step in planned if step.index not in converted), *converted.values())
    steps = with_defaults(call, plan_parameters(call, site.receiver, planned))
    steps = launcher.around(with_format(call, with_disposals(call, steps)))
    if site.python_name in COMPARISONS:
        steps = [_only_read(call, step) for step in steps]
    outputs = [output for output in (result.output, *(step.output for step in steps)) if output]
    if is_constructor and outputs:
        raise Skip("constructor-output", "a constructor cannot return its outputs")
    ties, tie_guesses = plan_ties(call, site, steps, outputs, has_self)
    inputs = [step.input for step in steps if step.input]
    parameters = [
        *([_self(call, site)] if has_self else []),
        *(Formal(taken.wire, taken.local.name) for taken in inputs),
    ]
    role: Literal["function", "method", "operator"] = (
        "operator" if site.is_operator else "method" if has_self else "function"
    )
    takes_null = any(isinstance(taken.wire, wires.OrNull) for taken in inputs)
    plan = CallPlan(
        code=Body(tuple(parameters), tuple(actions_of(call, site, steps, result))),
        role="constructor" if is_constructor else role,
        defaults=tuple(taken.default_code for taken in inputs),
        unconverted=frozenset(taken.name for taken in inputs if taken.unconverted),
        ties=ties,
        needs=result.needs.union(
            [NEEDS_NULL] * takes_null, launcher.needs, *(step.conversion.needs for step in steps if step.conversion)
        ),
    )
    overload = Overload(
        parameters=tuple(_parameters(call, steps, site)),
        result=_result_type([output.type for output in outputs]),
        doc=function.doc.text,
        deprecated=function.deprecated,
        virtual=site.override_name is not None,
        pure=site.pure,
        borrowed=_writes_through(function, result),
        origin=source,
        plan=context.plans.add(plan),
    )
    guesses = (*(guess for step in steps for guess in step.guesses), *result.guesses, *tie_guesses)
    return Binding(function, overload, plan, steps, result, guesses, is_static=owner is not None and not has_self)


def _writes_through(function: Function, result: Result) -> bool:
    declared = unaliased(function.result)
    is_mutable = isinstance(declared, Pointer | Reference) and not is_const(declared.target)
    return is_mutable and result.conversion is not None and result.conversion.category in ("object", "pointer")


def _only_read(call: Call, step: Step) -> Step:
    """A comparison gives its own result alone, since any tuple would be true."""
    if step.output and not step.input:
        raise Skip("no-counterpart", "a comparison cannot return outputs", f'input = ["{call.names[step.index]}"]')
    return replace(step, output=None, input=step.input and replace(step.input, default=None, default_code=None))


def _result_type(types: list[PyType]) -> PyType:
    return NONE if not types else types[0] if len(types) == 1 else Plain("tuple", tuple(types))


def _parameters(call: Call, steps: list[Step], site: Site) -> list[Parameter]:
    """An unnamed parameter takes no keyword, nor does any before it, nor an operator's."""
    taken = [(step.index, step.input) for step in steps if step.input]
    unnamed = max((index for index, _ in taken if not call.function.parameters[index].name), default=-1)
    names = [parameter_name(call.function, index) for index in range(len(call.function.parameters))]
    keywords = names.index(call.rule.keyword_only) if call.rule.keyword_only in names else len(names)
    return [
        Parameter(
            each.name,
            each.type,
            each.default,
            "keyword"
            if index >= keywords or each.is_keyword
            else "positional"
            if index <= unnamed or site.is_operator
            else "either",
            _is_consumed(call, index),
        )
        for index, each in taken
    ]


def _is_consumed(call: Call, index: int) -> bool:
    declared = call.function.parameters[index].type
    is_unique = std_name(referent(declared)) == "unique_ptr"
    plain = unaliased(declared)
    fate = value_of(call.contract[index].fate)
    is_taken = call.listed(call.rule.consumes, index) or (fate is not None and fate.kind == "consumed")
    return is_taken or (is_unique and (not isinstance(plain, Reference) or plain.rvalue))


def _self(call: Call, site: Site) -> Formal:
    assert site.owner
    owner = wires.Direct(site.owner.absolute)
    if call.function.kind == "constructor":
        return Formal(wires.Unconstructed(owner, site.trampoline), SELF.name)
    is_constant = call.function.const
    if site.receiver is not None:
        declared = unaliased(call.function.parameters[site.receiver].type)
        is_constant = not isinstance(declared, Reference) or is_const(declared.target)
    return Formal(wires.ByReference(owner, is_constant), SELF.name)
