"""Truth, conversions, hashing and copying, which a class has through its conventional members."""

from collections.abc import Sequence
from typing import Literal

from treebind.lower.calls.binding import check_callable
from treebind.lower.registry import Entry
from treebind.lower.report import origin, public_parts
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip
from treebind.lower.types.exception_bases import is_text
from treebind.model import declarations as cpp
from treebind.model.queries import INTEGERS, REALS, builtin_name, pointee, referent
from treebind.model.types import Builtin, FunctionType, MemberPointer, Pointer, unaliased
from treebind.plan import actions as do
from treebind.plan import expressions as x
from treebind.plan import wires
from treebind.plan.calls import CallPlan
from treebind.plan.members import ReturnCopy, ReturnHash
from treebind.plan.ties import Flag, Ties
from treebind.plan.types import Needs
from treebind.surface.items import Function, Origin, Overload, Parameter
from treebind.surface.types import BOOL, INT, OBJECT, STR, Own, PyType, Real

PYTHON_SELF = do.Formal(wires.ANYTHING, x.SELF.name)
"""`self` as the Python object."""
UNUSED = do.Formal(wires.ANYTHING)
_READING = ("__bool__", "__int__", "__float__", "__str__", "__repr__", "__len__", "__getstate__")


def self_of(entry: Entry, *, const: bool = False) -> do.Formal:
    return do.Formal(wires.ByReference(wires.Direct(entry.absolute), const), x.SELF.name)


def returning(this: do.Formal, value: x.Expression) -> do.Body:
    return do.Body((this,), (do.Return(value),))


def method(
    scope: Scope,
    name: str,
    body: do.Body,
    result: PyType,
    source: Origin,
    parameters: Sequence[Parameter] = (),
    *,
    role: Literal["method", "operator", "constructor"] = "method",
    ties: Ties | None = None,
    needs: Needs = frozenset(),
) -> Function:
    """A method that no single C++ function stands behind."""
    ties = ties or Ties(flags=frozenset(["reads"] if name in _READING else []))
    plan = CallPlan(code=body, role=role, defaults=(None,) * len(parameters), ties=ties, needs=needs)
    overload = Overload(parameters=tuple(parameters), result=result, origin=source, plan=scope.context.plans.add(plan))
    return Function(name=name, kind="method", overloads=(overload,))


def add_conversion(scope: Scope, entry: Entry, function: cpp.Function) -> None:
    """`operator bool`, its safe-bool stand-ins, and conversions to numbers and text."""
    check_callable(scope.context, function)
    target, name = unaliased(referent(function.result)), builtin_name(referent(function.result))
    is_safe_bool = isinstance(target, MemberPointer) or (
        isinstance(target, Pointer)
        and (isinstance(unaliased(target.target), FunctionType) or builtin_name(target.target) == "void")
    )
    python: PyType
    value: x.Expression
    if name == "bool" or is_safe_bool:
        dunder, python, value = "__bool__", BOOL, x.Converted("static", x.SELF, Builtin("bool"))
    else:
        value = x.Invoke(x.ConversionTo(scope.context.types.absolute(function.result)))
        if name in INTEGERS:
            dunder, python = "__int__", INT
        elif name in REALS:
            dunder, python = "__float__", Real(64)
        elif is_text(function.result) and pointee(function.result) is None:
            dunder, python, value = "__str__", STR, x.Converted("construct", value, wires.standard("string"))
        else:
            raise Skip("no-counterpart", "Python converts only to bool, int, float and str", 'rename = "..."')
    if dunder not in scope:
        scope.add(method(scope, dunder, returning(self_of(entry), value), python, origin(function)), function)
    else:
        scope.context.report.bound(function, (*scope.path, dunder))


def add_truth(scope: Scope, entry: Entry, function: cpp.Function) -> None:
    """`operator!` is served by `__bool__`, and defines it if no conversion does."""
    if "__bool__" not in scope:
        scope.add(
            method(scope, "__bool__", returning(self_of(entry), x.Not(x.Not(x.SELF))), BOOL, origin(function)), function
        )
    else:
        scope.context.report.bound(function, (*scope.path, "__bool__"))


def nullary(methods: Sequence[cpp.Function], name: str) -> list[cpp.Function]:
    """The usable methods of a name that take nothing, the non-const one first."""
    found = (m for m in methods if m.simple_name == name and not m.parameters and not m.static and not m.deleted)
    return sorted((m for m in found if m.template is None and m.ref_qualifier != "&&"), key=lambda m: m.const)


def add_value_protocols(scope: Scope, entry: Entry, *, may_copy: bool) -> None:
    """Hashing and copying."""
    context, record, this = scope.context, entry.record, self_of(entry, const=True)
    source, traits = origin(record), context.traits.of_record(record)
    if context.model.is_hashable(record.as_type) and "__hash__" not in scope:
        scope.add(method(scope, "__hash__", do.Body((this,), (ReturnHash(entry.absolute),)), INT, source))
        for each in context.model.declarations:
            if (
                isinstance(each, cpp.Record)
                and each.name == "std::hash"
                and each.instance
                and each.instance.args == (entry.type,)
            ):
                for part in public_parts(each):
                    context.report.bound(part, (*entry.path, "__hash__"))
    if may_copy and traits.copy and "__copy__" not in scope:
        flags: frozenset[Flag] = frozenset(
            ["owns_data"] if traits.points and context.lending.copy_stands_alone(record) else []
        )
        ties, given = Ties(borrowed=(0,) * traits.points, flags=flags), x.Local("memo")
        shallow = do.Body((PYTHON_SELF,), (ReturnCopy(entry.absolute),))
        deep = do.Body((PYTHON_SELF, do.Formal(wires.ANYTHING, given.name)), (ReturnCopy(entry.absolute, given),))
        scope.add(method(scope, "__copy__", shallow, Own(entry.path), source, ties=ties))
        memo = [Parameter("memo", OBJECT, kind="positional")]
        scope.add(method(scope, "__deepcopy__", deep, Own(entry.path), source, memo, ties=ties))
