"""Turns one C++ function into one Python overload."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from treebind.lower.context import Context
from treebind.lower.cpp_types import identity, parameters_identity, referent, std_name
from treebind.lower.defaults import with_defaults
from treebind.lower.lifetimes import keeps_text, plan_ties
from treebind.lower.literals import fill, string_literal
from treebind.lower.parameters import plan_parameters
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.results import Result, plan_result
from treebind.lower.rulebook import parameter_name
from treebind.lower.skip import Skip, needless
from treebind.lower.steps import Call, Output, Step
from treebind.model.declarations import Function
from treebind.model.types import (
    FunctionType,
    MemberPointer,
    Named,
    Pointer,
    Reference,
    is_const,
    unaliased,
    unqualified,
)
from treebind.surface.glue import CallGlue, Lambda
from treebind.surface.items import Overload, Parameter
from treebind.surface.types import NONE, Plain, PyType

MAX_PARAMETERS = 62


@dataclass(frozen=True, slots=True, kw_only=True)
class Site:
    """Where a function is bound, and how it is reached."""

    owner: Entry | None = None
    siblings: Sequence[Function] = ()
    """The functions of the same C++ name."""
    receiver: int | None = None
    """For a free operator, the parameter that is `self`."""
    is_friend: bool = False
    is_operator: bool = False
    template_arguments: str = ""
    trampoline: str | None = None
    override_name: str | None = None
    """The Python name under which a subclass may override it."""
    pure: bool = False
    expression: str | None = None
    """C++ to evaluate instead of the call, with `{}` for the arguments."""
    returns: Output | None = None
    """What to return instead of the function's own result."""


@dataclass(frozen=True, slots=True)
class Binding:
    function: Function
    overload: Overload
    steps: Sequence[Step]
    result: Result
    guesses: tuple[str, ...]
    is_static: bool

    @property
    def rank(self) -> tuple[tuple[int, ...], ...]:
        return tuple(step.input.rank for step in self.steps if step.input)


def check_callable(context: Context, function: Function) -> None:
    """Raises `Skip` for what no signature could make up for."""
    context.admit(function)
    if function.deleted:
        raise needless("deleted", "it is deleted")
    if function.template:
        raise Skip("template", "it is a template", f'instantiate = {{{_instance_name(function)} = "<int>"}}')
    if "global" in function.cuda:
        raise Skip("kernel", "it is a kernel, which only a function at namespace scope can be bound as")
    if function.cuda == {"device"}:
        raise Skip(
            "device-only", "it runs only on the GPU", advice="mark it `__host__ __device__`, or call it from a kernel"
        )
    if function.variadic:
        raise Skip("variadic", "Python cannot pass C's variable arguments")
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
    if owner and _is_instantiated(context, owner):
        source = replace(source, instance=owner.key)
        if message := context.left_out.get(source):
            raise Skip("invalid-instance", f"it is not valid in `{owner.key}`: {message}", "exclude = true")
    has_self = owner is not None and (site.receiver is not None or not function.static)
    record = owner.record if owner and has_self else None
    is_constructor = function.kind == "constructor"
    is_chained = any(parameter.type == function.result for parameter in function.parameters)
    result = (
        Result(output=site.returns)
        if site.returns or is_constructor
        else plan_result(context, rule, function.result, is_chained=is_chained)
    )
    call = Call(context, function, rule, result_borrows=bool(result.output and result.output.borrows))
    if is_constructor and record:
        call.keeps_data = context.traits.of_record(record).points_to_data and (
            context.traits.of_record(record).is_handle or keeps_text(call, record)
        )
    else:
        call.keeps_data = bool(result.output and result.output.views_data) or bool(rule.keep_alive)
    steps = with_defaults(call, plan_parameters(call, site.receiver))
    outputs = [output for output in (result.output, *(step.output for step in steps)) if output]
    if is_constructor and outputs:
        raise Skip("constructor-output", "a constructor cannot return its outputs")
    ties, tie_guesses = plan_ties(call, steps, outputs, record)
    inputs = [step.input for step in steps if step.input]
    parameters = [*([_self(call, site)] if has_self else []), *(f"{taken.wire} {taken.variable}" for taken in inputs)]
    glue = CallGlue(
        code=Lambda(tuple(parameters), tuple(_statements(call, site, steps, result))),
        role="constructor"
        if is_constructor
        else "operator"
        if site.is_operator
        else "method"
        if has_self
        else "function",
        defaults=tuple(taken.default_code for taken in inputs),
        unconverted=frozenset(taken.name for taken in inputs if taken.unconverted),
        ties=ties,
        needs=result.needs.union(*(step.conversion.needs for step in steps if step.conversion)),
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
        glue=glue,
    )
    guesses = (*(guess for step in steps for guess in step.guesses), *result.guesses, *tie_guesses)
    return Binding(function, overload, steps, result, guesses, is_static=owner is not None and not has_self)


def _writes_through(function: Function, result: Result) -> bool:
    declared = unaliased(function.result)
    is_mutable = isinstance(declared, Pointer | Reference) and not is_const(declared.target)
    return is_mutable and result.conversion is not None and result.conversion.category in ("object", "pointer")


def _is_instantiated(context: Context, owner: Entry) -> bool:
    """Whether the compiler checks the class's members only when they are used."""
    return any(
        each.instance for each in (owner.record, *(base for _, base in context.hierarchy.ancestors(owner.record)))
    )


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
            "keyword" if index >= keywords else "positional" if index <= unnamed or site.is_operator else "either",
            _is_consumed(call, index),
        )
        for index, each in taken
    ]


def _is_consumed(call: Call, index: int) -> bool:
    declared = call.function.parameters[index].type
    is_unique = std_name(referent(declared)) == "unique_ptr"
    plain = unaliased(declared)
    return call.listed(call.rule.consumes, index) or (is_unique and (not isinstance(plain, Reference) or plain.rvalue))


def _self(call: Call, site: Site) -> str:
    assert site.owner
    if call.function.kind == "constructor":
        return f"tb::New<{', '.join(filter(None, [site.owner.cpp, site.trampoline]))}> self"
    is_constant = call.function.const
    if site.receiver is not None:
        declared = unaliased(call.function.parameters[site.receiver].type)
        is_constant = not isinstance(declared, Reference) or is_const(declared.target)
    return f"{'const ' * is_constant}{site.owner.cpp}& self"


def deprecation_warning(function: Function) -> list[str]:
    message = f"{function.name} is deprecated" + (f": {function.deprecated}" if function.deprecated else "")
    return [] if function.deprecated is None else [f"tb::warn_deprecated({string_literal(message)});"]


def _statements(call: Call, site: Site, steps: list[Step], result: Result) -> list[str]:
    function = call.function
    statements = deprecation_warning(function)
    statements += [statement for step in steps for statement in step.before]
    omissible = [step.input for step in steps if step.input and step.input.omitted_call]
    for earlier, later in pairwise(omissible):
        names = f"{string_literal(later.name)}, {string_literal(earlier.name)}"
        statements.append(f"tb::require_omitted({later.variable} && !{earlier.variable}, {names});")
    if site.override_name:
        statements.append(f"const tb::CalledFromPython from_python(self, {string_literal(site.override_name)});")
    expression = _expression(call, site, steps)
    after = [*result.checks, *(statement for step in steps for statement in step.after)]
    outputs = [step.output.expression for step in steps if step.output]
    if result.output and not site.returns and not after and not outputs:
        return [*statements, f"return {fill(result.output.expression, expression)};"]
    if site.returns or not (result.output or result.checks):
        statements.append(
            f"{expression};" if function.kind == "constructor" or not site.returns else f"(void)({expression});"
        )
    else:
        statements.append(f"auto&& result = {expression};")
    if result.output:
        is_cheap = result.conversion and result.conversion.category in ("scalar", "text", "pointer", "handle")
        outputs.insert(
            0, fill(result.output.expression, "result" if is_cheap else "std::forward<decltype(result)>(result)")
        )
    returned = (
        [f"return {outputs[0] if len(outputs) == 1 else 'std::make_tuple(' + ', '.join(outputs) + ')'};"]
        if outputs
        else []
    )
    return [*statements, *after, *returned]


def _expression(call: Call, site: Site, steps: list[Step]) -> str:
    given = {index: argument for step in steps for index, argument in step.arguments.items()}
    arguments = [given[index] for index in sorted(given)]
    expression = _invocation(call, site, arguments)
    for step in reversed(steps):
        if step.input and step.input.omitted_call:
            expression = f"!{step.input.variable} ? {_invocation(call, site, arguments[: step.index])} : {expression}"
    if call.rule.release_gil and call.function.kind != "constructor":
        return _without_gil(call, site, arguments, expression)
    return expression


def _without_gil(call: Call, site: Site, arguments: list[str], expression: str) -> str:
    """Arguments are worked out first where that is possible, since a check that fails raises through Python."""
    if "?" in expression or not any("tb::" in argument or ".c_str()" in argument for argument in arguments):
        return f"tb::without_gil([&]() -> decltype(auto) {{ return {expression}; }})"
    inner = _invocation(call, site, ["std::forward<decltype(item)>(item)..."], len(arguments))
    return f"tb::without_gil([&](auto&&... item) -> decltype(auto) {{ return {inner}; }}, {', '.join(arguments)})"


def _invocation(call: Call, site: Site, arguments: list[str], count: int | None = None) -> str:
    context, function, listed = call.context, call.function, ", ".join(arguments)
    if site.expression:
        return fill(site.expression, ", ".join(argument for argument in arguments if argument != "self"))
    is_ambiguous = _is_ambiguous(function, site.siblings, len(arguments) if count is None else count)
    if function.kind == "constructor":
        if is_ambiguous:
            raise Skip("ambiguous-overload", "C++ cannot tell a call of it from a call of another constructor")
        return f"self.construct{'<true>' * bool(call.rule.release_gil)}({listed})"
    name = function.simple_name + site.template_arguments
    is_method = site.owner is not None and function.kind != "function" and not function.static
    scope = site.owner.cpp if site.owner and function.kind != "function" else f"::{function.scope}".removesuffix("::")
    callee = f"self.{name}" if is_method else name if site.is_friend else f"{scope}::{name}"
    if is_ambiguous and not site.is_friend and len(arguments) == len(function.parameters):
        exact = FunctionType(function.result, tuple(p.type for p in function.parameters), const=function.const)
        pointer = MemberPointer(Named(function.scope), exact) if is_method else Pointer(exact)
        address = f"static_cast<{context.types.spell(pointer)}>(&{scope}::{name})"
        return f"(self.*{address})({listed})" if is_method else f"{address}({listed})"
    return f"({callee})({listed})" if context.model.is_function_macro(function.simple_name) else f"{callee}({listed})"


def _is_ambiguous(function: Function, siblings: Sequence[Function], count: int) -> bool:
    """Whether another overload takes the same arguments equally well, through its defaults or by value."""

    def passed(candidate: Function) -> list[tuple[str, str]]:
        types = [parameter.type for parameter in candidate.parameters[:count]]
        return [(identity(unqualified(referent(type_))), _passing(unaliased(type_))) for type_ in types]

    for other in siblings:
        fits = count <= len(other.parameters) and all(parameter.default for parameter in other.parameters[count:])
        if other is function or other.template is not None or not fits or other.const != function.const:
            continue
        if parameters_identity(other) != parameters_identity(function) and all(
            mine == theirs and (how == their_how or "value" in (how, their_how))
            for (mine, how), (theirs, their_how) in zip(passed(function), passed(other), strict=True)
        ):
            return True
    return False


def _passing(type_: object) -> str:
    return (
        "value"
        if not isinstance(type_, Reference)
        else "&&"
        if type_.rvalue
        else "const&"
        if is_const(type_.target)
        else "&"
    )
