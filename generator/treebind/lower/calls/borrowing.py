"""Where a borrowed result lies, what it does not survive, and which calls change the container that it is in."""

from collections.abc import Mapping, Sequence

from treebind.base.structs import replace
from treebind.base.words import words
from treebind.contracts import vocabulary as names
from treebind.lower.anchors import anchors_of
from treebind.lower.context import Context
from treebind.model.declarations import Function, Record
from treebind.model.queries import (
    INTEGERS,
    builtin_name,
    function_in,
    parameters_identity,
    referent,
    std_name,
    type_arguments,
)
from treebind.model.types import Named, Pointer, Reference, Type, is_const, unaliased, unqualified
from treebind.plan.ties import Change, Flag, Reach, Repeat, Storage, Ties


def has_const_twin(function: Function, const_methods: Mapping[str, Sequence[Function]]) -> bool:
    twins = const_methods.get(function.simple_name, ())
    return not function.const and any(_same_parameters(function, twin) for twin in twins)


def _same_parameters(first: Function, second: Function) -> bool:
    return len(first.parameters) == len(second.parameters) and (
        parameters_identity(first) == parameters_identity(second) or first.simple_name == "operator[]"
    )


def is_getter(function: Function, is_twin: bool) -> bool:
    is_member = function.kind != "function"
    is_named = names.has_verb(function.simple_name, is_member, "questions", "reading")
    return function.const or is_twin or (is_named and not names.has_word(function.simple_name, "growing", "shrinking"))


def item_in(context: Context, type_: Type) -> tuple[Record, Type] | None:
    """The class of the objects that a value lends, and the innermost type that leads to them."""
    plain = unqualified(referent(type_))
    if isinstance(plain, Named) and std_name(plain):
        return next(filter(None, (item_in(context, each) for each in reversed(type_arguments(plain)))), None)
    record = context.lending.record_in(type_)
    return (record, type_) if record else None


def lent_to(context: Context, type_: Type) -> list[Record]:
    """The classes that a callback or a visitor of this type is given by pointer or reference."""
    plain = unqualified(referent(type_))
    inner = (
        type_arguments(plain)[0] if isinstance(plain, Named) and std_name(plain) == "function" and plain.args else plain
    )
    if signature := function_in(inner):
        given = list(signature.parameters)
    else:
        visitor = context.lending.record_in(type_)
        methods = context.lending.methods(visitor) if visitor and not context.lending.lends(visitor) else ()
        virtuals = (each for each in methods if each.virtual)
        given = [each.type for method in virtuals for each in method.parameters]
    referred = (each for each in given if isinstance(unaliased(each), Pointer | Reference))
    return [record for each in referred if (record := context.lending.record_in(each))]


def has_smart_pointers(type_: Type) -> bool:
    plain = unqualified(referent(type_))
    if not isinstance(plain, Named) or not std_name(plain):
        return False
    return std_name(plain) in ("unique_ptr", "shared_ptr") or any(map(has_smart_pointers, type_arguments(plain)))


def constancy(type_: Type) -> frozenset[Flag]:
    """Whether the objects that a result lends may be written through."""
    plain = unaliased(type_)
    inner = unqualified(referent(plain))
    if isinstance(inner, Named) and std_name(inner):
        parts = [
            constancy(Pointer(each) if std_name(inner).endswith("ptr") else each) for each in type_arguments(inner)
        ]
        if any(parts):
            return next(filter(None, reversed(parts)))
    target = inner.target if isinstance(inner, Pointer) else plain.target if isinstance(plain, Reference) else None
    return frozenset() if target is None else frozenset(["constant" if is_const(target) else "mutable"])


def reach_of(context: Context, name: str, lender: Record | None, item: Record | None) -> Reach:
    """For a result, or a pointer field, of this name."""
    lending = context.lending
    if names.has_word(name, "beside"):
        return "beside"
    if names.has_word(name, "above"):
        return "above"
    if lender is None or item is None:
        return "unknown"
    if lending.destroys(lender, item) and (lender.name != item.name or names.has_word(name, "inside")):
        return "inside"
    if lending.destroys(item, lender) and not lending.destroys(lender, item):
        return "above"
    if lending.has_destroyer(item) and not lending.destroys(lender, item):
        return "elsewhere"
    return "inside" if names.has_word(name, "inside") else "unknown"


def as_element(
    context: Context, ties: Ties, function: Function, owner: Record, *, reads: bool, is_checked: bool
) -> Ties:
    """Adds what the result of a call on `owner` does not survive, and how to find it again."""
    lending, declared, name = context.lending, unaliased(function.result), function.simple_name
    found = item_in(context, declared)
    if found is None:
        return ties
    is_own_kind = found[0].name == owner.name and ties.reach != "inside" and isinstance(declared, Reference)
    # Most of these give the receiver back, but a document's values hold further values.
    if is_own_kind and not (lending.is_indexed(owner, owner) or lending.holding(owner, owner).storage != "fixed"):
        return ties
    item, is_direct = found[0], isinstance(declared, Pointer | Reference) and not std_name(declared.target)
    if not is_direct and not std_name(referent(declared)):
        return replace(ties, storage=lending.view_storage(owner, declared))
    holding, is_asked = lending.holding(owner, item), bool(function.parameters)
    storage: Storage = holding.storage
    is_position = isinstance(declared, Reference) and names.has_word(name, "positional")
    is_plain = not is_asked and not names.has_word(name, "growing", "making")
    is_item = isinstance(declared, Reference) or (is_direct and is_asked and lending.is_indexed(owner, item))
    places = lending.places_of(owner, function, item) if ties.reach in ("unknown", "inside") else []
    if places:
        in_place: list[Flag] = ["in_place", "optional"] if ("optional", True) in places else ["in_place"]
        ties = replace(ties, flags=ties.flags.union(in_place))
    if lending.is_transient(item):
        storage = "movable"
    elif ties.reach not in ("unknown", "inside"):
        return ties
    elif places and holding.is_single:
        # Asking an empty `optional` for a reference would give its old address.
        only_asks = reads or (is_plain and change_by(context, function, owner)[0] == "touches")
        is_told = only_asks and (isinstance(declared, Pointer) or all(kind == "variant" for kind, _ in places))
        again: Repeat = "always" if is_told else "unless_shrunk" if reads else "never"
        return replace(ties, storage="movable", repeat=again, flags=ties.flags | {"alone"})
    elif holding.is_single and is_plain:
        return replace(ties, storage="movable", repeat="always", flags=ties.flags | {"alone"})
    elif is_plain and is_direct and lending.holds_singly(owner, item) and not is_position:
        # It may as well be in a container, which may move it.
        repeat_of_either: Repeat = "never" if names.has_word(name, "shrinking") else "always"
        return replace(ties, storage="movable", repeat=repeat_of_either, flags=ties.flags | {"alone", "moves"})
    elif storage == "fixed" and is_item and lending.is_hidden(owner):
        storage = "movable" if (is_asked and reads) or lending.is_container(owner) else "fixed"
    repeat: Repeat = "never"
    if reads and is_asked:
        takes_index = any(builtin_name(referent(each.type)) in INTEGERS for each in function.parameters)
        says_absent = isinstance(declared, Pointer) and not takes_index
        repeat = "always" if is_checked or says_absent or names.has_word(name, "checked_lookups") else "unless_shrunk"
    elif reads:
        repeat = "unless_shrunk" if is_position else "always"
    moves: list[Flag] = ["moves"] if storage == "movable" and is_asked and is_direct else []
    # Unless a field shows such a container, three of the owner's words only happen to look like a vector.
    if storage == "movable" and (holding.storage != "movable" or lending.is_transient(item)):
        moves.append("alone")
    if storage == "removable" and lending.is_by_key(owner, function):
        moves.append("by_key")
    return ties if storage == "fixed" else replace(ties, storage=storage, repeat=repeat, flags=ties.flags.union(moves))


def change_by(context: Context, function: Function, owner: Record) -> tuple[Change, Type | None]:
    """What a call that may change a container does, and the only class that it removes, if it names one."""
    name, is_member = function.simple_name, function.kind != "function"
    if function.kind == "constructor":
        return "touches", None
    removed = context.lending.removed_by(owner, function)
    entry = context.types.get(removed.as_type) if removed else None
    if entry and entry.kind == "class":
        return "shrinks", entry.absolute
    is_whole = not is_member or names.listed("everything").issuperset(words(name)[1:])
    if names.has_verb(name, is_member, "shrinking") or (is_whole and names.has_verb(name, is_member, "emptying")):
        return "shrinks", None
    if context.lending.is_seen_removing(owner, function) or may_trade(context, function, owner):
        return "shrinks", None
    if lost := context.lending.lost_by(owner, function):
        entry = context.types.get(lost[0].instance or Named(lost[0].name)) if len(lost) == 1 else None
        return "shrinks", entry.absolute if entry and entry.kind == "class" else None
    grows = names.has_verb(name, is_member, "growing") or name in ("operator+=", "operator<<")
    return "shrinks" if name == "operator-=" else "grows" if grows else "touches", None


def may_trade(context: Context, function: Function, record: Record) -> bool:
    """Whether it may move the contents of one object of this class to another, as a swap does."""
    types = [unaliased(each.type) for each in function.parameters]
    mutable = [each for each in types if isinstance(each, Pointer | Reference) and not is_const(each.target)]
    alike = [each for each in mutable if context.lending.record_in(each) is record]
    is_receiver = function.kind != "function" and not function.static and not function.const
    if len(alike) + (is_receiver and function.scope in context.lending.kin(record)) < 2:
        return False
    # A node that is moved to another parent keeps its contents.
    is_node = context.lending.has_destroyer(record) or context.lending.is_managed(record)
    return names.has_word(function.simple_name, "trading") and not is_node


def ties_of_field(context: Context, name: str, type_: Type, owner: Record) -> tuple[Ties, Ties]:
    """For reading a field that lends objects, and for what assigning it does to them."""
    found, holding = item_in(context, type_), context.lending.holding_in(type_)
    flags = constancy(type_) or constancy(Reference(type_)) | {"like_self"}
    is_pointer = bool(found and isinstance(unaliased(found[1]), Pointer | Reference))
    reach = reach_of(context, name, owner, found and found[0]) if is_pointer else "inside"
    anchors = anchors_of(context, found[0]) if found and is_pointer else ()
    get = Ties(borrowed=(0,), reach=reach, anchors=anchors, followed=(0,) * is_pointer, flags=flags)
    if found and context.lending.is_transient(found[0]):
        return replace(get, storage="movable", repeat="always", flags=flags | {"alone"}), Ties()
    if holding.storage == "fixed" or not found:
        return get, Ties()
    if std_name(type_) and not is_pointer:
        get = replace(get, storage="movable" if holding.is_single else holding.storage, repeat="always")
        get = replace(get, flags=get.flags | {"alone"}) if holding.is_single else get
        get = replace(get, flags=get.flags | {"in_place"}) if context.lending.in_place(type_) else get
    return get, Ties(changed=(0,), change="shrinks", flags=frozenset(["changes_late"]))
