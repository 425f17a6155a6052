"""Chooses the conversion of a type. Whatever has none raises `Skip`, naming the type."""

from treebind.base.structs import replace
from treebind.config.rules import Caster, Rule
from treebind.lower.context import Context
from treebind.lower.cuda.compilers import for_its_compiler
from treebind.lower.registry import Entry
from treebind.lower.skip import Skip
from treebind.lower.types.arrays import as_numpy, by_ndarray_rule
from treebind.lower.types.conversion import Conversion, Rank
from treebind.lower.types.enums import choices_of
from treebind.lower.types.exception_bases import is_exception
from treebind.model.declarations import Enum, Record
from treebind.model.queries import CHARACTERS, INTEGERS, REALS, builtin_name, pointee, std_name, type_arguments
from treebind.model.spelling import spell
from treebind.model.types import (
    Builtin,
    FunctionType,
    Named,
    Opaque,
    Pointer,
    Type,
    is_const,
    qualified,
    unaliased,
    unqualified,
)
from treebind.model.untyped import is_untyped
from treebind.plan import expressions as x
from treebind.plan import wires
from treebind.plan.types import HOLDER, VALUE, HandWrittenCaster, HolderCaster, TensorCaster, TypePlan, ViaCaster
from treebind.rules.ndarrays import array_type
from treebind.surface.types import (
    BOOL,
    BYTES,
    INT,
    NONE,
    STR,
    Buffer,
    Choice,
    Integer,
    Own,
    PyType,
    Real,
    Tensor,
    Written,
    union,
)
from treebind.surface.written import map_type

TEXT = union(STR, BYTES)
_INTEGER_ORDER = [(32, True), (64, True), (32, False), (64, False), (16, True), (16, False), (8, True), (8, False)]


def convert(context: Context, type_: Type) -> Conversion:
    """The conversion of a value. The caller deals with a reference."""
    if (conversion := context.conversions.get(type_)) is None:
        conversion = context.conversions[type_] = _chosen(context, type_)
    return conversion


def _chosen(context: Context, type_: Type) -> Conversion:
    plain, rule = unqualified(type_), context.rules.of_type(type_)
    if rule.caster:
        return _by_caster(context, type_, rule.caster)
    if rule.address is True and isinstance(plain, Pointer):
        return as_address(context, type_)
    match plain:
        case Builtin():
            return _builtin(plain)
        case Pointer():
            return _pointer(context, type_, plain)
        case Named(kind="std"):
            from treebind.lower.types import standard as library_types

            conversion = library_types.convert(context, plain, convert)
            # An alias is no type of its own to C++, so its rules hold only where it is written.
            ruled = as_ruled(context, rule, conversion, type_)
            return conversion if ruled is conversion else replace(ruled, nests=False)
        case Named() if array := array_type(context.rules, plain):
            return by_ndarray_rule(context, plain, array, convert(context, array.element))
        case Named(kind="enum"):
            return _enum(context, context.types.require(type_, "strings" if rule.strings else "enum"))
        case Named():
            return _class(context, type_, plain, rule)
        case Opaque(why="objective-c"):
            raise Skip("objective-c", f"it needs the Objective-C type `{plain.spelling}`")
        case Opaque(why="unnamed-enum"):
            return _unnamed_enum(plain)
        case FunctionType():
            raise function_pointer(type_)
        case _:
            raise Skip("unsupported-type", f"`{spell(type_)}` has no Python counterpart")


def function_pointer(type_: Type) -> Skip:
    advice = "wrap it in a function that takes a std::function, or pass the address of a C function"
    return Skip("function-pointer", f"`{spell(type_)}` cannot hold a Python callable", advice=advice)


def as_address(context: Context, type_: Type) -> Conversion:
    pointer, address = context.types.absolute(unqualified(type_)), Integer(64, False)
    return Conversion(
        category="address",
        type=pointer,
        accepts=address,
        gives=address,
        rank=(Rank.INTEGER, 3),
        wire=wires.Direct(wires.ADDRESS),
        load=x.Converted("reinterpret", x.IT, pointer),
        cast=x.Converted("reinterpret", x.IT, wires.ADDRESS),
        nests=False,
    )


def as_ruled(context: Context, rule: Rule, conversion: Conversion, type_: Type) -> Conversion:
    """With the rules that change only how a value looks in Python."""
    conversion = as_bytes(conversion, type_) if rule.bytes else conversion
    return as_numpy(context, conversion, type_) if rule.tensor == "numpy" else conversion


def as_bytes(conversion: Conversion, type_: Type) -> Conversion:
    """What the `bytes` rule makes of text and of vectors of bytes. Other types stay as they are."""
    plain = unqualified(type_)
    if conversion.category in ("text", "string") and conversion.accepts in (TEXT, None):
        gives = union(BYTES, NONE) if conversion.category == "text" else BYTES
        return replace(conversion, gives=gives, cast=x.Give("bytes", x.IT))
    if isinstance(plain, Named) and std_name(plain) == "vector":
        item = type_arguments(plain)[0]
        if (
            builtin_name(item) == "char"
            or std_name(item) == "byte"
            or INTEGERS.get(builtin_name(item), Integer(0, False)).bits == 8
        ):
            return replace(
                conversion,
                category="string",
                accepts=Buffer("void", False),
                gives=BYTES,
                rank=(Rank.BUFFER,),
                wire=wires.Buffer(Builtin("void", const=True)),
                load=x.LoadAs("byte_vector", x.IT, item),
                cast=x.Give("bytes", x.IT),
            )
    if conversion.category == "container" and conversion.gives and _is_data(conversion) and _has_only_strings(plain):
        gives = map_type(conversion.gives, lambda part: BYTES if part == STR else part)
        return replace(conversion, gives=gives, cast=x.Give("with_bytes", x.IT))
    return conversion


def _is_data(conversion: Conversion) -> bool:
    return not conversion.memory and not conversion.has_objects


def _has_only_strings(type_: Type) -> bool:
    """Whether there is text inside, and all of it is narrow strings."""
    plain = unaliased(type_)
    parts = type_arguments(plain) if isinstance(plain, Named) and plain.kind == "std" else []
    texts = [part for part in parts if _has_text(part)]
    return std_name(plain) in ("string", "string_view") or (bool(texts) and all(map(_has_only_strings, texts)))


def _has_text(type_: Type) -> bool:
    plain = unaliased(pointee(type_) or type_)
    if isinstance(plain, Named) and plain.kind == "std":
        return "string" in plain.name or any(map(_has_text, type_arguments(plain)))
    return builtin_name(plain) in CHARACTERS


def _builtin(type_: Builtin) -> Conversion:
    def scalar(python: PyType, *rank: int) -> Conversion:
        return Conversion(category="scalar", type=type_, accepts=python, gives=python, rank=rank)

    if integer := INTEGERS.get(type_.name):
        return scalar(Integer(*integer), Rank.INTEGER, _INTEGER_ORDER.index((integer.bits, integer.signed)))
    if bits := REALS.get(type_.name):
        return scalar(Real(bits), Rank.REAL, (64, 128, 32).index(bits))
    if type_.name == "bool":
        return replace(scalar(BOOL, Rank.BOOL), wire=wires.FLAG, load=x.Load("flag", x.IT))
    if type_.name in CHARACTERS:
        return scalar(STR, Rank.CHARACTER)
    if type_.name == "nullptr_t":
        return scalar(NONE, Rank.NONE)
    raise Skip("unsupported-type", f"`{type_.name}` has no Python counterpart")


def wide_text(character: str) -> wires.Wire:
    return wires.ByReference(wires.Direct(wires.standard("basic_string", Builtin(character))), const=True)


def _pointer(context: Context, written: Type, type_: Pointer) -> Conversion:
    target, name = unaliased(type_.target), builtin_name(type_.target)
    if name in CHARACTERS:
        is_narrow = name == "char"
        return Conversion(
            category="text",
            type=type_,
            accepts=(TEXT if is_narrow else STR) if is_const(target) else None,
            gives=union(STR, NONE),
            rank=(Rank.STRING, 2),
            nests=False,
            borrows=True,
            wire=wires.TEXT if is_narrow else wide_text(name),
            load=x.Load("c_string", x.IT),
        )
    if isinstance(target, FunctionType):
        raise function_pointer(written)
    if isinstance(target, Named) and is_incomplete(context, target):
        entry = context.types.require(type_.target, "handle", pointer=written)
        load: x.Expression = x.Load("handle", x.IT)
        tagged = x.Converted("static", x.IT, Pointer(qualified(entry.absolute, const=True)))
        if is_const(target):
            load = x.Converted("implicit", load, Pointer(qualified(entry.absolute, const=True)))
        return Conversion(
            category="handle",
            type=context.types.absolute(type_),
            accepts=Own(entry.path),
            gives=union(Own(entry.path), NONE),
            rank=(Rank.OBJECT, 0),
            wire=wires.Handle(entry.absolute),
            load=load,
            cast=x.Give("handle", tagged if is_untyped(entry.declaration) else x.IT),
            nests=False,
            borrows=True,
            needs=frozenset({entry.key}),
        )
    if isinstance(target, Named | Opaque) and (inner := convert(context, type_.target)).category == "object":
        assert inner.gives
        maybe = union(inner.gives, NONE)
        pointer = context.types.absolute(type_)
        return replace(
            inner, category="pointer", type=pointer, accepts=maybe, gives=maybe, borrows=True, has_objects=False
        )
    raise Skip("raw-pointer", f"nothing says how many items `{spell(written)}` points to, or who owns them")


def is_incomplete(context: Context, type_: Type) -> bool:
    plain = unqualified(type_)
    record = context.model.record(plain) if isinstance(plain, Named) and plain.kind == "class" else None
    return record is not None and not record.complete


def _enum(context: Context, entry: Entry) -> Conversion:
    assert isinstance(entry.declaration, Enum)
    python: PyType = Choice(choices_of(context, entry)) if entry.kind == "strings" else Own(entry.path)
    takes_int = entry.kind == "enum" and not (entry.declaration.scoped or entry.by_hand)
    return Conversion(
        category="scalar",
        type=entry.absolute,
        accepts=union(python, INT) if takes_int else python,
        gives=python,
        rank=(Rank.CHARACTER,) if entry.kind == "strings" else (Rank.ENUM,),
        needs=frozenset({entry.key}),
    )


def _unnamed_enum(type_: Type) -> Conversion:
    number = wires.standard("underlying_type_t", type_)
    return Conversion(
        category="scalar",
        type=type_,
        accepts=Integer(32, True),
        gives=Integer(32, True),
        rank=(Rank.INTEGER, len(_INTEGER_ORDER)),
        wire=wires.Direct(number),
        load=x.Converted("static", x.IT, type_),
        cast=x.Converted("static", x.IT, number),
        nests=False,
    )


def _class(context: Context, written: Type, type_: Named, rule: Rule) -> Conversion:
    absolute = context.types.absolute(type_)
    record = context.model.record(type_)
    if record and not record.complete:
        raise Skip(
            "incomplete-type",
            f"`{spell(absolute).removeprefix('::')}` is declared but not defined",
            advice="add the header that defines it to the inputs",
        )
    if rule.tensor:
        plan = TypePlan(absolute, TensorCaster(as_numpy=rule.tensor == "numpy"), include="treebind/tensor.h")
        gives = Written("numpy.typing.NDArray[numpy.generic]") if rule.tensor == "numpy" else Tensor()
        return _custom(context, type_, plan, Tensor(), gives, Rank.BUFFER)
    if rule.holder and type_.args:
        held = convert(context, Pointer(type_arguments(type_)[0]))
        if held.category != "pointer":
            raise Skip("incomplete-type", f"what `{spell(type_)}` holds is not defined")
        target = context.types.absolute(unqualified(type_arguments(type_)[0]))
        plan = TypePlan(absolute, HolderCaster(target, x.Source(rule.holder.get, HOLDER)), needs=held.needs)
        accepts = held.accepts if context.traits.of(type_).copy else None
        return replace(_custom(context, type_, plan, accepts, held.gives, Rank.OBJECT), category="smart")
    if record and not context.types.get(type_):
        _check_foreign(context, type_, record)
    entry = context.types.require(written, "dict" if rule.dict else "opaque")
    if entry.kind == "exception":
        raise Skip("exception-value", f"`{type_.name}` is a Python exception, which can be raised but not passed")
    python, needs = Own(entry.path), frozenset({entry.key})
    if entry.kind == "dict":
        return Conversion(
            category="container", type=absolute, accepts=python, gives=python, rank=(Rank.MAPPING,), needs=needs
        )
    return Conversion(
        category="object",
        type=entry.absolute,
        accepts=python,
        gives=python,
        rank=(Rank.OBJECT, -len(context.hierarchy.ancestors(entry.record))),
        borrows=context.traits.of_record(entry.record).is_handle,
        has_objects=True,
        needs=needs,
    )


def _check_foreign(context: Context, type_: Named, record: Record) -> None:
    if is_exception(context, record):
        raise Skip("exception-value", f"`{type_.name}` is an exception, which can be raised but not passed")
    if type_.name == "__va_list_tag":
        raise Skip("variadic", "Python cannot make a `va_list`")
    for argument in type_arguments(type_):
        if is_incomplete(context, argument):
            raise Skip("incomplete-type", f"`{spell(type_)}` needs the definition of `{spell(argument)}`")


def _custom(
    context: Context, type_: Named, plan: TypePlan, accepts: PyType | None, gives: PyType | None, rank: Rank
) -> Conversion:
    key, declaration = context.types.key(type_), context.types.declaration(type_)
    context.casters[key] = replace(plan, file=declaration.location.file if declaration else "")
    return Conversion(
        category="custom",
        type=context.types.absolute(type_),
        accepts=accepts,
        gives=gives,
        rank=(rank,),
        needs=frozenset({key}),
    )


def _by_caster(context: Context, written: Type, caster: Caster) -> Conversion:
    plain = unqualified(written)
    absolute = context.types.absolute(plain)
    accepts: PyType | None = Written(caster.accepts or caster.python) if caster.load or not caster.via else None
    if caster.accepts and accepts and caster.accepts.endswith("| None"):
        accepts = union(Written(caster.accepts.removesuffix("| None").strip()), NONE)
    gives = Written(caster.python) if caster.cast or not caster.via else None
    load, cast = (x.Source(text, x.IT) if text else x.IT for text in (caster.load, caster.cast))
    given = x.Give("bytes", cast) if caster.via and caster.python == "bytes" else cast
    wire = wires.Via(caster.via) if caster.via else None
    written_by_user = f"{caster.via} {caster.load} {caster.cast}"
    # The runtime's own headers have casters of the runtime's kind.
    is_users = caster.header is not None and not caster.header.startswith("treebind/")
    mentions_pybind11 = any(word in written_by_user for word in ("py::", "pybind11::"))
    by_hand = HandWrittenCaster() if is_users else None
    if not isinstance(plain, Named) or not context.rules.of_type(plain).caster:
        # An alias is not a type of its own to C++, so it is converted where it is written and not inside containers.
        key = f"include:{caster.header}:{mentions_pybind11}"
        plan = TypePlan(include=caster.header, needs_pybind11=is_users or mentions_pybind11)
        if isinstance(plain, Named) and not wire:
            key, plan = f"caster:{context.types.key(plain)}", replace(plan, type=absolute, caster=by_hand)
        context.casters[key] = for_its_compiler(context, written, plan, is_certain=mentions_pybind11 or not wire)
        return Conversion(
            category="address",
            type=absolute,
            accepts=accepts,
            gives=gives,
            rank=(Rank.CUSTOM,),
            wire=wire,
            load=load,
            cast=given,
            nests=False,
            needs=frozenset({key}),
        )
    directions = x.applied(load, VALUE) if accepts else None, x.applied(given, VALUE) if gives else None
    via = ViaCaster(wire, *directions) if wire else by_hand
    plan = TypePlan(absolute, via, include=caster.header, needs_pybind11=is_users or mentions_pybind11)
    conversion = _custom(context, plain, for_its_compiler(context, plain, plan), accepts, gives, Rank.CUSTOM)
    return replace(conversion, borrows=bool(caster.via) and context.traits.of(plain).is_handle)
