"""Structs with pointers in them, as arguments and results.

Their lengths are checked before a call. One that is only a pointer to bytes and a length also crosses as bytes.
"""

from collections.abc import Iterator
from functools import reduce

from msgspec import Struct

from treebind.base.structs import replace
from treebind.contracts import facets as f
from treebind.contracts.contract import Strength
from treebind.contracts.evidence.named_fields import lengths_of
from treebind.contracts.pointers import is_byte
from treebind.lower.calls.steps import Call, Output, Step
from treebind.lower.context import Context
from treebind.lower.types.choice import is_incomplete
from treebind.lower.types.conversion import Rank
from treebind.model.declarations import Record, Variable
from treebind.model.queries import builtin_name, class_in, pointee, referent
from treebind.model.types import Named, Pointer, Type, is_const, qualified, unaliased, unqualified
from treebind.plan import actions as do
from treebind.plan import expressions as x
from treebind.plan import wires
from treebind.surface.types import BYTES, NONE, STR, Buffer, union


class Span(Struct, frozen=True):
    """A struct that is only these two fields."""

    type: Type
    pointer: Variable
    length: Variable

    def output(self, struct: x.Expression) -> Output:
        """Its bytes, from the struct or its address. None stands for a null pointer."""
        members = (x.AddressOf(x.Static(self.type, each.simple_name)) for each in (self.pointer, self.length))
        return Output(x.ForField("bytes_of", (struct, *members, x.Known(self.pointer.simple_name))), union(BYTES, NONE))


def use_of(item: Type, direction: f.Direction | None) -> wires.Use:
    return "read" if is_const(item) or direction is f.Direction.IN else "written" if direction else "unknown"


def is_converted_pointer(context: Context, field: Variable) -> bool:
    """Whether a field is a number, a device array or whatever else a rule makes of it."""
    rule, target = context.rules.of_type(field.type), pointee(field.type)
    is_number = target is not None and is_incomplete(context, target) and context.rules.of_type(target).integer_handle
    if context.rules.of(field).address or rule.address or rule.caster or is_number:
        return True
    return context.device_memory.is_array_field(field)


def length_in(extent: f.Extent | None, struct: x.Expression) -> x.Expression | None:
    """A field's length as a `size_t`, if the struct has all that it takes."""

    def term(size: f.Size) -> x.Expression:
        match size:
            case f.Arithmetic(left, operator, right):
                return x.Binary(term(left), operator, term(right))
            case f.Member(name, is_called):
                return x.Counted(x.Invoke(x.Function(name, on=struct)) if is_called else x.Field(struct, name))
        return x.Counted(x.Known(size if isinstance(size, int) else 0))

    sizes = f.sizes_of(extent)
    if not sizes or (isinstance(extent, f.Items) and extent.stride) or any(isinstance(s, f.Code) for s in sizes):
        return None
    if len(sizes) == 1 and isinstance(sizes[0], f.Member) and not sizes[0].is_called:
        # The library may mark something with a negative one, which is wrong only beside Python's own buffer.
        return x.Converted("static", x.Field(struct, sizes[0].name), wires.SIZE)
    return x.Field(reduce(lambda left, right: x.Binary(left, "*", right), map(term, sizes)), "value")


def _extents(context: Context, record: Record) -> Iterator[tuple[Variable, f.Extent]]:
    """Each pointer field with each of its lengths: there may be a capacity too."""
    for field in record.fields:
        is_pointer = field.access == "public" and isinstance(unaliased(field.type), Pointer)
        fact = context.contracts.of_field(field, record).extent if is_pointer else None
        if fact and f.sizes_of(fact.value) and not is_converted_pointer(context, field):
            yield field, fact.value
            others = lengths_of(field, record)[1:] if fact.evidence.is_guess else ()
            yield from ((field, f.Items(f.Member(each.simple_name))) for each in others)


def _span(field: Variable, extent: f.Extent, struct: x.Expression) -> x.Expression | None:
    count = length_in(extent, struct)
    place = x.Field(struct, field.simple_name)
    return count and x.ForField("span", (x.AddressOf(place), place, count))


def length_notes(context: Context, record: Record, assigned: Variable) -> Iterator[do.Action]:
    """After a field is assigned, for a length that is left beside a null pointer."""
    noted = set()
    for field, extent in _extents(context, record):
        is_involved = field is assigned or f.Member(assigned.simple_name) in f.sizes_of(extent)
        if is_involved and field.name not in noted and (span := _span(field, extent, x.SELF)):
            noted.add(field.name)
            yield do.Run(x.ForField("note_length", (span,)))


def length_checks(context: Context, type_: Type, struct: x.Expression, path: str = "") -> Iterator[do.Action]:
    plain = unqualified(type_)
    record = context.model.record(plain) if isinstance(plain, Named) and plain.kind == "class" else None
    if record is None or not record.complete or not context.traits.of(plain).points:
        return
    for field, extent in _extents(context, record):
        if span := _span(field, extent, struct):
            yield do.Run(x.ForField("require_backed", (span, x.Known(path + field.simple_name))))
    for field in record.fields:
        if field.access == "public" and not field.in_union:
            name = field.simple_name
            yield from length_checks(context, field.type, x.Field(struct, name), f"{path}{name}.")


def checks_of_argument(call: Call, step: Step) -> Iterator[do.Action]:
    named = class_in(call.function.parameters[step.index].type) if step.kind == "object" else None
    if named is None or step.input is None:
        return
    wire, local = step.input.wire, step.input.local
    if isinstance(wire, wires.ByReference):
        yield from length_checks(call.context, named, local)
    elif isinstance(wire, wires.ByPointer | wires.OrNull | wires.OrNone | wires.Sized):
        pointer = local if isinstance(wire, wires.ByPointer) else x.Field(local, "value")
        yield from (do.When(pointer, check) for check in length_checks(call.context, named, x.Target(pointer)))


def span_of(context: Context, type_: Type) -> Span | None:
    """One that the library has a function to free must stay an object."""
    plain, layouts = unqualified(type_), context.contracts.layouts
    entry = context.types.get(plain) if isinstance(plain, Named) and plain.kind == "class" else None
    fields = entry.record.fields if entry and entry.kind == "class" else []
    if entry is None or len(fields) != 2 or not layouts.is_plain(entry.record) or layouts.is_managed(entry.record):
        return None
    for pointer, extent in () if context.model.elaboration(entry.type) else _extents(context, entry.record):
        length, item = next(each for each in fields if each is not pointer), pointee(pointer.type)
        is_assignable = not (is_const(pointer.type) or is_const(length.type) or length.bit_field)
        if is_assignable and item and builtin_name(item) and is_byte(item):
            return Span(entry.absolute, pointer, length) if extent == f.Items(f.Member(length.simple_name)) else None
    return None


def taking_bytes(call: Call, step: Step) -> Step:
    """The step of an object, which for a span now takes a buffer too."""
    context, index = call.context, step.index
    declared = referent(call.function.parameters[index].type)
    target = pointee(declared) or declared
    span = span_of(context, target)
    if span is None or step.input is None or call.is_given_up(index) or call.function.kind == "constructor":
        return step
    item, is_pointer = pointee(span.pointer.type), pointee(declared) is not None
    assert item is not None
    # A body that only reads the struct may still write where that points.
    fact = call.contract[index].direction
    is_read = fact is not None and fact.value is f.Direction.IN and fact.evidence.strength is not Strength.BODY
    is_copy = unaliased(call.function.parameters[index].type) == unaliased(target)
    wire: wires.Wire = wires.Sized(
        qualified(context.types.absolute(unqualified(target)), const=is_const(target) or is_copy),
        span.pointer.simple_name,
        span.length.simple_name,
        use_of(item, f.Direction.IN if is_read else None),
        not is_copy and (call.is_kept(index) or call.result_borrows),
    )
    if is_pointer and call.is_nullable(index):
        wire = wires.OrNone(wire)
    elif is_pointer and call.takes_null(index):
        wire = wires.OrNull(wire)
    pointer = x.Field(step.input.local, "value")
    python = union(step.input.type, Buffer("void", False), STR)
    taken = replace(step.input, wire=wire, type=python, rank=(Rank.BUFFER,))
    argument = pointer if is_pointer else x.Target(pointer)
    return replace(step, input=taken, arguments={index: argument}, output=step.output and span.output(pointer))


def giving_bytes(call: Call, step: Step) -> Step:
    """The step of an output, which for a span gives its bytes."""
    span = span_of(call.context, call.pointers[step.index].target)
    return replace(step, output=span.output(call.local(step.index))) if span else step
