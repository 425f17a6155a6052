"""Function pointers that Python passes: as arguments, with their user data and destructors, and as fields."""

from collections.abc import Iterator

from treebind.base.structs import replace
from treebind.contracts import facets as f
from treebind.contracts.callbacks import is_untyped, signature_of
from treebind.contracts.contract import value_of
from treebind.lower.calls.native_pointers import as_callable
from treebind.lower.calls.steps import Call, Step
from treebind.lower.context import Context
from treebind.lower.skip import Skip
from treebind.lower.types.conversion import Conversion, Rank
from treebind.lower.types.function_pointers import closure_needs, has_constants, pointer_class
from treebind.model.declarations import Declared, Record, Variable
from treebind.model.queries import function_in, pointee
from treebind.model.types import Builtin, Pointer, Reference, Type, unaliased
from treebind.plan import actions as do
from treebind.plan import expressions as x
from treebind.plan import wires
from treebind.plan.callbacks import NEEDS_FUNCTION_POINTER
from treebind.surface.types import NONE, union


def _taking(
    context: Context, type_: Type, place: Declared, name: str, *, has_user_data: bool, is_nullable: bool
) -> tuple[Conversion, tuple[str, ...]]:
    """How Python passes one, and what was guessed."""
    signature = signature_of(context.contracts.scene, type_, place, name, has_user_data=has_user_data)
    from treebind.lower.calls.adapters import adapt

    adapted, pointer = adapt(context, signature), context.types.absolute(Pointer(signature.type))
    takes_constant = isinstance(place, Variable) or has_constants(context, type_)
    conversion = Conversion(
        category="address",
        type=pointer,
        accepts=union(adapted.type, *[pointer_class(context)] * takes_constant, *[NONE] * is_nullable),
        gives=None,
        rank=(Rank.CALLBACK, 1, adapted.outputs),
        wire=wires.FunctionPointer(pointer, adapted.name, len(adapted.type.parameters), is_nullable),
        load=x.Load("function", x.IT),
        nests=False,
        borrows=True,
        needs=closure_needs(context) | {adapted.name, *[NEEDS_FUNCTION_POINTER] * takes_constant},
    )
    return conversion, adapted.guesses


def of_variable(context: Context, variable: Variable, type_: Type) -> Conversion:
    """One that no callable could stand for can still be read."""
    owners = (each for each in context.model.find(variable.scope) if isinstance(each, Record))
    fields = (member.type for owner in owners for member in owner.members if isinstance(member, Variable))
    has_user_data = any(pointee(each) and is_untyped(each) for each in fields)
    given = as_callable(context, type_, variable)
    try:
        taken, _ = _taking(context, type_, variable, "call", has_user_data=has_user_data, is_nullable=True)
    except Skip:
        return given
    gives = given.gives if isinstance(given.cast, x.ForCallback) else taken.accepts
    return replace(taken, gives=gives, cast=given.cast, needs=taken.needs | given.needs)


def plan_callbacks(call: Call) -> list[Step]:
    """The steps of the function pointers that can take callables, and of what leaves the signature with them."""
    closures = {
        index: value_of(call.contract[index].closure) or f.Closure(None)
        for index, pointer in call.pointers.items()
        if index != f.RESULT and pointer.kind == "function"
    }
    if not closures:
        return list(_beside_tables(call, set()))
    companions = {each for closure in closures.values() for each in (closure.data, closure.destroy)}
    steps = {}
    for index in closures.keys() - companions:
        try:
            steps[index] = _callback(call, index, closures[index])
        except Skip as skip:
            if call.function.parameters[index].default is None:
                name = call.names[index]
                advice = "this takes the address as an int"
                raise Skip(
                    "function-pointer", f"`{name}`: {skip.detail}", f'address = ["{name}"]', advice=advice
                ) from None
    found = [*steps.values(), *_beside_tables(call, set(closures))]
    for data in sorted(companions & {closures[index].data for index in steps} - {None}, key=str):
        found += _companions(call, {index: closures[index] for index in sorted(steps) if closures[index].data == data})
    return found


def _beside_tables(call: Call, functions: set[int]) -> Iterator[Step]:
    """The callbacks in a struct need no user data either. Null leaves the library free to pass its own."""
    for index in range(len(call.names)):
        closure = None if index in functions else value_of(call.contract[index].closure)
        if closure and closure.data is not None and closure.data in call.pointers:
            guess = f"`{call.names[closure.data]}` is the user data of `{call.names[index]}`, and leaves the signature"
            yield Step(kind="hidden", index=closure.data, arguments={closure.data: x.NULL}, guesses=(guess,))


def _callback(call: Call, index: int, closure: f.Closure) -> Step:
    parameter, local = call.function.parameters[index], call.local(index)
    is_reference = isinstance(unaliased(parameter.type), Reference)
    if not function_in(parameter.type):
        raise Skip("function-pointer", "it is a reference to a pointer")
    if parameter.default and not (parameter.default.null or parameter.default.value == 0) and closure.data is not None:
        raise Skip("function-pointer", "its default may need user data of its own")
    is_nullable = not is_reference and value_of(call.contract[index].null) is not f.Null.FORBIDDEN
    has_user_data = closure.data is not None or closure.disposes is not None
    conversion, guesses = _taking(
        call.context,
        parameter.type,
        call.function,
        call.names[index],
        has_user_data=has_user_data,
        is_nullable=is_nullable,
    )
    assert conversion.accepts
    value = x.applied(conversion.load, local)
    is_tied = closure.destroy is None and closure.disposes is None
    return Step(
        kind="value",
        index=index,
        arguments={index: x.Target(value) if is_reference else value},
        conversion=conversion,
        input=call.input(
            index, conversion.taken_as, conversion.accepts, conversion.rank, "callback" if is_tied else ""
        ),
        guesses=guesses,
    )


def _companions(call: Call, callbacks: dict[int, f.Closure]) -> Iterator[Step]:
    """The user data that these share, and its destructor."""
    first, closure = next(iter(callbacks.items()))
    assert closure.data is not None
    values = tuple(x.Load("function", call.local(index)) for index in callbacks)
    fact, data = call.contract[first].closure, call.local(closure.data)
    guess = f"`{call.names[closure.data]}` is the user data of `{call.names[first]}`, and leaves the signature"
    yield Step(
        kind="hidden",
        index=closure.data,
        arguments={closure.data: data},
        before=(do.Declare(data, Pointer(Builtin("void")), x.ForCallback("user_data", values)),),
        guesses=(guess,) * bool(fact and fact.evidence.is_guess),
    )
    if closure.destroy is not None:
        type_ = call.context.types.absolute(call.function.parameters[closure.destroy].type)
        destroy = call.local(closure.destroy)
        # This is last, since what it keeps is only let go if the library is called.
        made = do.Declare(destroy, None, x.ForCallback("releaser", values, type_))
        yield Step(kind="hidden", index=closure.destroy, arguments={closure.destroy: destroy}, checks=(made,))


def with_disposals(call: Call, steps: list[Step]) -> list[Step]:
    """Data that the callee uses until it calls a destructor is copied, and the copy lasts until then."""
    by_index = {step.index: step for step in steps}
    for index, step in list(by_index.items()):
        closure = value_of(call.contract[index].closure)
        if closure is None or closure.disposes is None or not step.input or closure.disposes not in by_index:
            continue
        data, pointer = by_index[closure.disposes], call.pointers.get(closure.disposes)
        items = data.arguments.get(data.index)
        if items is None or pointer is None or (data.size is None and not pointer.is_text):
            continue
        destroy, copy = call.local(index, "value"), call.local(data.index, "copy")
        count = data.size or x.ForCallback("item_count", (items,))
        typed = x.Converted("implicit", items, call.context.types.absolute(Pointer(pointer.target)))
        made = (
            do.Declare(destroy, None, step.arguments[index]),
            do.Declare(copy, None, x.ForCallback("until_destroyed", (typed, count, destroy))),
        )
        by_index[index] = replace(step, arguments={index: destroy}, checks=made)
        kept = value_of(call.contract[data.index].kept)
        # To keep every original as well would only be a leak.
        taken = data.input if kept and kept.until_replaced else data.input and replace(data.input, holds="")
        by_index[data.index] = replace(data, input=taken, arguments={**data.arguments, data.index: copy})
    return list(by_index.values())


def returns_user_data(call: Call) -> bool:
    """A function that installs a callback may return the user data of the one before, which Python never had."""
    result, facets = call.pointers.get(f.RESULT), call.contract.result
    if result is None or result.kind != "void" or result.is_const or isinstance(value_of(facets.extent), f.Items):
        return False
    closures = (at for at in call.pointers if (each := value_of(call.contract[at].closure)) and each.data is not None)
    return not isinstance(value_of(facets.owner), f.Owned) and any(map(call.is_kept, closures))
