"""What a function's result becomes."""

from msgspec import Struct

from treebind.base.structs import replace
from treebind.config.rules import Rule, Status
from treebind.contracts import facets as f
from treebind.contracts.contract import value_of
from treebind.lower.calls.c_values import code_result
from treebind.lower.calls.function_pointers import returns_user_data
from treebind.lower.calls.handed_out import handed_out
from treebind.lower.calls.native_pointers import as_callable
from treebind.lower.calls.steps import Call, Output
from treebind.lower.calls.structs import span_of
from treebind.lower.context import Context
from treebind.lower.skip import Skip
from treebind.lower.types.choice import as_address, as_ruled, convert, is_incomplete
from treebind.lower.types.conversion import Conversion
from treebind.lower.types.exception_bases import status_key
from treebind.lower.types.function_pointers import is_function_pointer
from treebind.model.queries import builtin_name, referent, std_name, type_arguments
from treebind.model.spelling import spell
from treebind.model.types import Builtin, Named, Opaque, Pointer, Reference, Type, is_const, unaliased, unqualified
from treebind.plan import actions as do
from treebind.plan import expressions as x
from treebind.plan.types import Needs
from treebind.rules.ndarrays import array_type
from treebind.rules.rulebook import lists
from treebind.surface.types import BOOL, NONE, OBJECT, Plain, PyType, Union, union

_READ_ONLY = {"list": "collections.abc.Sequence", "dict": "collections.abc.Mapping", "set": "collections.abc.Set"}

_FOR_A_COPY = '; for a copy, write `array = {return = "LENGTH"}`, where LENGTH may call a function on the parameters'


class Result(Struct, frozen=True, kw_only=True):
    """`output.expression` is a pattern for the call's value. If there are `checks`, they and it may read `RESULT`."""

    output: Output | None
    conversion: Conversion | None = None
    checks: tuple[do.Action, ...] = ()
    needs: Needs = frozenset()
    guesses: tuple[str, ...] = ()


def read_only(type_: PyType) -> PyType:
    """The type of a container that Python may read but not change."""
    if isinstance(type_, Union):
        return union(*map(read_only, type_.options))
    if isinstance(type_, Plain):
        return Plain(_READ_ONLY.get(type_.name, type_.name), tuple(map(read_only, type_.args)), type_.length)
    return type_


def given(conversion: Conversion, type_: Type) -> PyType:
    if conversion.gives is None:
        raise Skip("unsupported-type", f"a `{spell(type_)}` cannot be returned to Python")
    return conversion.gives


def as_output(
    context: Context, type_: Type, conversion: Conversion, value: x.Expression, *, is_local: bool = False
) -> Output:
    """A value that C++ is done with: a prvalue, or a local to move from."""
    python = given(conversion, type_)
    if is_local and conversion.category not in ("scalar", "text", "pointer", "handle", "address"):
        value = x.Moved(value)
    if conversion.category == "smart" and std_name(type_) == "unique_ptr" and not _has_custom_deleter(type_):
        return Output(x.Give("handed_over", value), python, is_instance=True)
    if conversion.category == "callback":
        return Output(value, python, borrows=True)  # It may have captured `this` or an argument.
    if conversion.memory == "view":
        return Output(x.Give("viewed", value), python, borrows=True, views_data=True)
    borrows = conversion.borrows and bool(conversion.needs) and conversion.category != "custom"
    views_data = borrows and conversion.has_objects and context.traits.of(type_).points_to_data
    return Output(
        x.applied(conversion.cast, value),
        python,
        borrows,
        views_data,
        is_instance=conversion.category in ("object", "smart"),
    )


def plan_result(call: Call, *, checks_status: bool = True) -> Result:
    context, rule, type_ = call.context, call.rule, call.function.result
    status = context.rules.of_type(type_).status if rule.status is None else rule.status
    is_chained = any(parameter.type == type_ for parameter in call.function.parameters)
    # A stream is returned only so that calls can be chained.
    if builtin_name(type_) == "void" or (is_chained and std_name(referent(type_)).endswith(("ostream", "istream"))):
        return Result(output=None)
    if status and checks_status:
        return _status(call, status)
    if returns_user_data(call):
        return Result(output=None, guesses=("the result is the user data of an earlier callback, and is dropped",))
    if is_function_pointer(context, type_) and not lists(rule.address, "return"):
        pointer = as_callable(context, type_, call.function)
        return Result(output=as_output(context, type_, pointer, x.IT), conversion=pointer, needs=pointer.needs)
    if code := code_result(call):
        return Result(output=code, guesses=("the result is a number, not a character",))
    plain = unaliased(type_)
    if builtin_name(referent(plain)) == "auto" or (isinstance(plain, Opaque) and plain.why == "decltype"):
        return Result(output=Output(x.IT, OBJECT, borrows=True), guesses=("only the compiler knows the result's type",))
    try:
        conversion, output = handed_out(call, f.RESULT, type_, x.IT) or _value(call, type_)
    except Skip as skip:
        if skip.reason in ("raw-pointer", "function-pointer"):
            advice = "this returns the address as an int" + _FOR_A_COPY * (skip.reason == "raw-pointer")
            raise Skip(skip.reason, skip.detail, 'address = ["return"]', advice=advice) from None
        raise
    if conversion and conversion.category == "callback":
        output = replace(output, views_data=True)  # It may have captured a view, or a reference to a converted value.
    owner = value_of(call.contract.result.owner)
    is_text = conversion is None or conversion.category == "text"
    may_leak = isinstance(owner, f.Owned) or (
        owner is None and isinstance(plain, Pointer) and not is_const(plain.target)
    )
    guesses = ("the result is copied, and never freed",) * (is_text and may_leak and not output.is_owned)
    return Result(
        output=output, conversion=conversion, needs=conversion.needs if conversion else frozenset(), guesses=guesses
    )


def _wraps_writable_buffer(call: Call) -> bool:
    """As `slice_init(data, size)` does. A copy of the bytes could not be given to a call that fills them."""
    buffer = call.pointers.get(0) if len(call.function.parameters) == 2 else None
    is_writable = buffer is not None and buffer.is_scalar and not buffer.is_const
    return is_writable and value_of(call.contract[0].kept) == f.Kept(f.RESULT)


def _value(call: Call, type_: Type) -> tuple[Conversion, Output]:
    context, rule, plain = call.context, call.rule, unaliased(type_)
    if lists(rule.address, "return") and isinstance(plain, Pointer):
        conversion = as_address(context, type_)
        return conversion, as_output(context, type_, conversion, x.IT)
    is_viewed = isinstance(plain, Pointer) and is_const(plain.target)
    span = span_of(context, plain.target if isinstance(plain, Pointer) and is_viewed else type_)
    if span and not _wraps_writable_buffer(call):
        return convert(context, type_), span.output(x.IT)
    if isinstance(plain, Reference):
        return reference_to(context, rule, referent(plain), x.IT)
    if isinstance(plain, Pointer) and (array := array_type(context.rules, plain.target)) and not array.is_view:
        target = convert(context, plain.target)
        gift = x.Give("read_only_or_none" if is_const(plain.target) else "shared", x.IT)
        return target, Output(gift, union(given(target, plain.target), NONE), borrows=True, views_data=True)
    if (
        isinstance(plain, Pointer)
        and std_name(plain.target)
        and (target := convert(context, plain.target)).category in ("string", "container")
    ):
        python = union(read_only(given(target, plain.target)), NONE)
        return target, Output(x.Give("read_only_or_none", x.IT), python, borrows=bool(target.needs))
    conversion = as_ruled(context, rule, convert(context, type_), type_)
    output = as_output(context, type_, conversion, x.IT)
    if conversion.category == "object":
        traits = context.traits.of(unqualified(type_))
        if not traits.destroy:
            raise Skip("unsupported-type", f"`{spell(type_)}` has no public destructor")
        if not traits.move:
            output = replace(output, expression=x.Give("owned", x.Converted("allocate", x.IT, conversion.type)))
        elif rule.reuse_result:
            output = replace(output, expression=x.Give("reused", x.IT))
    return conversion, output


def reference_to(
    context: Context, rule: Rule, target: Type, value: x.Expression, *, copies: bool = True
) -> tuple[Conversion, Output]:
    """A value that stays in C++. Objects are borrowed. With `copies`, a constant container gives a plain copy."""
    if is_incomplete(context, target):
        conversion = convert(context, Pointer(target))
        return conversion, Output(
            x.applied(conversion.cast, x.AddressOf(value)), conversion.accepts or NONE, borrows=True
        )
    conversion = as_ruled(context, rule, convert(context, target), target)
    python = given(conversion, target)
    if conversion.category == "object":
        return conversion, Output(x.AddressOf(value, overloadable=True), python, borrows=True)
    if conversion.memory == "array" and not is_const(target):
        return conversion, Output(x.Give("shared", value), python, borrows=True, views_data=True)
    if conversion.memory == "view" and not (isinstance(python, Plain) and python.name in _READ_ONLY):
        return conversion, as_output(context, target, conversion, value)
    is_copied = context.traits.of(target).copy and (conversion.category != "container" or (copies and is_const(target)))
    if is_copied and conversion.category == "container" and conversion.cast == x.IT and not conversion.memory:
        return conversion, as_output(context, target, replace(conversion, cast=x.Give("copied", x.IT)), value)
    if is_copied:
        return conversion, as_output(context, target, conversion, value)
    if conversion.category not in ("container", "smart") or _has_custom_deleter(target):
        raise Skip("unsupported-type", f"`{spell(target)}` can be neither copied nor borrowed")
    if conversion.cast == x.Give("numpy", x.IT):
        return conversion, Output(x.Give("read_only_numpy", value), python)
    value = x.applied(conversion.cast, value)
    return conversion, Output(x.Give("read_only", value), read_only(python), borrows=bool(conversion.needs))


def _has_custom_deleter(type_: Type) -> bool:
    plain = unaliased(type_)
    return isinstance(plain, Named) and std_name(plain) == "unique_ptr" and len(type_arguments(plain)) > 1


def _status(call: Call, status: Status) -> Result:
    context, type_ = call.context, call.function.result
    key = status_key(context, status)
    attributes = (("code", status.code), ("name", status.name))
    failure = do.RaiseStatus(
        context.statuses[key].tag,
        x.RESULT,
        x.Source(status.message, x.RESULT) if status.message else None,
        tuple((name, x.Source(code, x.RESULT)) for name, code in attributes if code),
    )
    is_ok = x.Source(status.ok, x.RESULT)
    passes = x.Binary(is_ok, "||", x.Source(status.pending, x.RESULT)) if status.pending else is_ok
    kept = plan_result(call, checks_status=False) if status.keep else Result(output=None)
    output = Output(x.Converted("construct", is_ok, Builtin("bool")), BOOL) if status.pending else kept.output
    needs = kept.needs | {key} | (convert(context, type_).needs if status.code == "{}" else frozenset())
    if status.header:
        needs |= context.including(status.header)
    return Result(output=output, checks=(do.When(x.Not(passes), failure),), needs=needs)
