"""Operators as dunder methods, whether they are members, friends or free functions."""

from msgspec import Struct

from treebind.base.structs import replace
from treebind.lower.calls.binding import bind_call, check_callable
from treebind.lower.calls.statements import Site
from treebind.lower.calls.steps import Output
from treebind.lower.classes.protocols import method, self_of
from treebind.lower.classes.subscripts import bound_of, items_behind_call
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip, needless
from treebind.model import declarations as cpp
from treebind.model.queries import INTEGERS, builtin_name, referent, std_name, symbol_of
from treebind.model.types import Builtin, Pointer, Reference, is_const, unaliased
from treebind.plan import actions as do
from treebind.plan import expressions as x
from treebind.plan.wires import standard
from treebind.surface.types import STR, Own

_ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "%": "mod",
    "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
}  # fmt: skip
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_UNARY = {"-": "neg", "+": "pos", "~": "invert"}
BINARY_DUNDERS = frozenset(
    {f"__{name}__" for name in _COMPARISONS.values()}
    | {
        f"__{side}{name}__"
        for name in (*_ARITHMETIC.values(), "floordiv", "pow", "matmul", "divmod")
        for side in ("", "r", "i")
    }
)
"""They answer `NotImplemented` to an operand that does not fit."""


class FreeOperator(Struct, frozen=True):
    function: cpp.Function
    receiver: int
    is_friend: bool
    template: cpp.Function | None = None


def is_printer(function: cpp.Function) -> bool:
    types = [parameter.type for parameter in function.parameters]
    return (
        symbol_of(function) == "<<" and len(types) == 2 and std_name(referent(types[0])) in ("ostream", "basic_ostream")
    )


def add_free_operator(scope: Scope, entry: Entry, operator: FreeOperator) -> None:
    function = operator.function
    site = Site(owner=entry, receiver=operator.receiver, is_friend=operator.is_friend)
    if is_printer(function):
        _add_printer(scope, entry, operator)
    else:
        add_operator(scope, function, site)
    if operator.template:
        scope.context.report.bound(operator.template, entry.path)


def _add_printer(scope: Scope, entry: Entry, operator: FreeOperator) -> None:
    function = operator.function
    check_callable(scope.context, function)
    name = scope.context.rules.of(function).rename or "__str__"
    if name not in scope:
        stream = x.Local("stream")
        named = x.Invoke(x.Function(function.simple_name, function.scope), (stream, x.SELF))
        actions = (
            do.Declare(stream, standard("ostringstream")),
            do.Run(x.Binary(stream, "<<", x.SELF) if operator.is_friend else named),
            do.Return(x.Invoke(x.Function("str", on=stream))),
        )
        scope.add(method(scope, name, do.Body((self_of(entry),), actions), STR, origin(function)), function)
    else:
        scope.context.report.bound(function, (*scope.path, name))


def operator_name(function: cpp.Function, receiver: int | None = None) -> str | None:
    symbol = symbol_of(function)
    if symbol in ("()", "[]"):
        return "__call__" if symbol == "()" else "__getitem__"
    if len(function.parameters) == (receiver is not None):
        name = _UNARY.get(symbol)
    elif symbol in _COMPARISONS:
        name = _COMPARISONS[_MIRRORED.get(symbol, symbol) if receiver == 1 else symbol]
    elif symbol in _ARITHMETIC:
        name = "r" * (receiver == 1) + _ARITHMETIC[symbol]
    else:
        name = (
            "i" + _ARITHMETIC[symbol[:-1]]
            if symbol[:-1] in _ARITHMETIC and symbol[-1] == "=" and receiver != 1
            else None
        )
    return name and f"__{name}__"


def add_operator(scope: Scope, function: cpp.Function, site: Site) -> None:
    context, symbol = scope.context, symbol_of(function)
    assert site.owner
    if symbol == "=" or symbol.startswith(("new", "delete")):
        raise needless("no-counterpart", f"Python has no `{function.simple_name}`")
    check_callable(context, function)
    if symbol == "<=>":
        return _add_comparisons(scope, function, site)
    name = context.rules.of(function).rename or operator_name(function, site.receiver)
    if name is None:
        raise Skip("no-counterpart", f"Python has no `{function.simple_name}`", 'rename = "..."')
    if symbol == "[]":
        return _add_subscript(scope, function, site)
    if symbol == "()" and (count := items_behind_call(context, site.owner.record, function)):
        (index,) = function.parameters
        place = x.Subscript(context.types.absolute(referent(index.type)), size=count, is_call=True)
        checked = replace(function, parameters=(replace(index, type=Builtin("ptrdiff_t"), default=None),))
        binding = bind_call(context, checked, replace(site, callee=place, python_name=name))
        return scope.add_overload(name, replace(binding, function=function))
    is_in_place = name.startswith("__i") and symbol.endswith("=")
    returns = Output(x.AddressOf(x.SELF, overloadable=True), Own(site.owner.path)) if is_in_place else None
    site = replace(site, is_operator=name in BINARY_DUNDERS or symbol != "()", returns=returns, python_name=name)
    return scope.add_overload(name, bind_call(context, function, site))


def _add_comparisons(scope: Scope, function: cpp.Function, site: Site) -> None:
    """`<=>` gives the four orderings, and a defaulted one equality too."""
    for symbol in [*_MIRRORED, *["=="] * function.defaulted]:
        as_bool = replace(function, result=Builtin("bool"))
        binding = bind_call(
            scope.context,
            as_bool,
            replace(site, is_operator=True, callee=x.Comparison(symbol), python_name=f"__{_COMPARISONS[symbol]}__"),
        )
        scope.add_overload(f"__{_COMPARISONS[symbol]}__", replace(binding, function=function))


def is_size(member: cpp.Function) -> bool:
    is_getter = (
        not member.parameters and (member.const or member.static) and member.template is None and not member.deleted
    )
    return member.simple_name == "size" and is_getter and builtin_name(member.result) in INTEGERS


def _add_subscript(scope: Scope, function: cpp.Function, site: Site) -> None:
    context = scope.context
    assert site.owner
    if len(function.parameters) != 1:
        raise Skip("no-counterpart", "it takes several subscripts", 'rename = "at"')
    index = replace(function.parameters[0], name=function.parameters[0].name or "index", default=None)
    bound, place = bound_of(context, site.owner.record, function), x.Subscript()
    if bound:
        place = x.Subscript(context.types.absolute(referent(index.type)), size=bound[0])
        index = replace(index, type=Builtin("ptrdiff_t"))
    getter = bind_call(context, replace(function, parameters=(index,)), replace(site, callee=place))
    guesses = (*getter.guesses, *([f"the index is checked against {bound[1]}"] if bound else []))
    scope.add_overload("__getitem__", replace(getter, function=function, guesses=guesses, bound=place.size))
    result = unaliased(function.result)
    if not isinstance(result, Reference) or is_const(result.target) or not context.traits.of(result.target).assign:
        return
    is_pointer = isinstance(unaliased(result.target), Pointer)
    value = cpp.Parameter("value" if index.name != "value" else "new_value", result.target)
    assignment = replace(
        function,
        name=f"{function.scope}::set" if is_pointer else function.name,
        parameters=(index, value),
        result=Builtin("void"),
    )
    store = replace(place, stores=True)
    try:
        setter = bind_call(context, assignment, replace(site, callee=store, override_name=None))
    except Skip:
        return
    scope.add_overload("__setitem__", replace(setter, function=function, guesses=()))
