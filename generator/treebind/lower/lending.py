"""What each class lends: which objects it holds in containers, and which it can destroy or remove."""

from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from treebind.analysis.hierarchy import functions_of, once_per_class
from treebind.analysis.traits import IN_PLACE
from treebind.base.once import OncePer, cached_property, once_each
from treebind.base.words import words
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Contract, value_of
from treebind.contracts.keepers import record_in
from treebind.contracts.lookup import free_functions
from treebind.contracts.table import Contracts
from treebind.lower.removals import deleted_names, mentioned_names, removes_from, uses_only_key
from treebind.model.declarations import Function, Record, Variable
from treebind.model.queries import (
    INTEGERS,
    builtin_name,
    class_in,
    identity,
    pointee,
    referent,
    std_name,
    type_arguments,
)
from treebind.model.types import Array, Named, Pointer, Reference, Type, unaliased, unqualified
from treebind.plan.ties import Storage

_CONTIGUOUS = ("vector", "valarray", "string", "basic_string")
_SINGLE = ("unique_ptr", "shared_ptr", "optional", "variant")
_LISTING = ("vector", "list", "deque", "map", "set")
_MAPS = ("map", "unordered_map")
_ORDER: tuple[Storage, ...] = ("fixed", "removable", "movable")
DATA = ""
"""Stands for numbers and text among the names of classes."""


class Holding(Struct, frozen=True):
    storage: Storage
    is_single: bool = False
    """Whether it is alone in a smart pointer or an `optional`, where any call may replace it."""


FIXED = Holding("fixed")
_HOLDINGS = {"removes": Holding("removable"), "replaces": Holding("removable", True), "moves": Holding("movable")}


class Lending:
    def __init__(self, contracts: Contracts) -> None:
        self._contracts, self._scene = contracts, contracts.scene
        self._model, self._hierarchy = self._scene.model, self._scene.hierarchy

    def record_in(self, type_: Type) -> Record | None:
        return record_in(self._scene, type_)

    def lineage(self, record: Record) -> list[Record]:
        return self._with_ancestors(record) if record.complete else [record]

    @once_per_class
    def _with_ancestors(self, record: Record) -> list[Record]:
        return [record, *(parent for _, parent in self._hierarchy.ancestors(record))]

    @once_each
    def kin(self, record: Record) -> frozenset[str]:
        """Its name, and those of its bases."""
        return frozenset(each.name for each in self.lineage(record))

    @once_per_class
    def methods(self, record: Record) -> list[Function]:
        return [each for each in self._all_methods(record) if each.access == "public" and not each.template]

    @once_each
    def _all_methods(self, record: Record) -> list[Function]:
        return [method for each in self.lineage(record) for method in functions_of(each, "method")]

    @once_per_class
    def const_methods(self, record: Record) -> dict[str, list[Function]]:
        """The public ones, by name."""
        found: dict[str, list[Function]] = {}
        for method in self.methods(record):
            if method.const:
                found.setdefault(method.simple_name, []).append(method)
        return found

    @once_per_class
    def fields(self, record: Record) -> list[Variable]:
        return [field for each in self.lineage(record) for field in each.fields]

    @once_per_class
    def pointer_fields(self, record: Record) -> list[tuple[Variable, Record]]:
        """Those that point to an object, if Python can make the holder, and so store one."""
        fields = self.fields(record) if record.complete and self._scene.traits.of_record(record).destroy else ()
        pointers = (each for each in fields if isinstance(unaliased(each.type), Pointer))
        return [(each, target) for each in pointers if (target := self.record_in(each.type))]

    def holding(self, owner: Record, item: Record | None) -> Holding:
        """How `owner` may hold such an item, or with None, numbers and text."""
        held = self._held_by(owner)
        kin = [each.name for each in self.lineage(item)] if item else [DATA]
        found = [held[name] for name in kin if name in held]
        if item and not found:
            # It may be the base of what is held.
            bases = ((name, self._model.record(Named(name))) for name in held if name)
            found = [held[name] for name, each in bases if each and item.name in self.kin(each)]
        if not found and self._removable_from(owner).intersection(kin):
            return Holding("removable")
        return max(found, key=_instability, default=FIXED)

    def holds_singly(self, owner: Record, item: Record) -> bool:
        """Whether some field has such an item alone, whatever other fields have many."""
        return any(holding.is_single and name in self.kin(item) for name, holding in self._members(owner))

    def holding_in(self, type_: Type) -> Holding:
        """How a value of this type holds the least stable thing in it."""
        return max((holding for _, holding in self._parts(type_, FIXED, False)), key=_instability, default=FIXED)

    def copy_stands_alone(self, record: Record) -> bool:
        """Whether a copy needs what the original points to, but not the original, whose own storage no field shares."""
        traits = self._scene.traits
        direct = (each.type for each in self.fields(record) if not std_name(each.type).endswith(_LISTING))
        return not traits.of_record(record).is_handle or not any(traits.of(each).is_handle for each in direct)

    @once_per_class
    def is_container(self, record: Record) -> bool:
        called = {method.simple_name for method in self.methods(record)}
        return "begin" in called or ("size" in called and not called.isdisjoint(("operator[]", "at")))

    def is_hidden(self, record: Record) -> bool:
        """Whether it may keep its items where no field shows them."""
        if not self._scene.traits.of_record(record).has_destructor and record.complete:
            return any((part := self.record_in(field.type)) and not part.complete for field in self.fields(record))
        return record.complete

    @OncePer(attrgetter("as_type"), meanwhile=bool)
    def lends(self, record: Record) -> bool:
        """Whether a change to it could leave something dangling that Python has from it."""
        if not record.complete or self.is_transient(record):
            return False
        if self.is_container(record) or self._removable_from(record) or set(self._held_by(record)) - {DATA}:
            return True
        for method in self.methods(record):
            result = self.record_in(method.result)
            if result is None:
                continue
            if isinstance(unaliased(method.result), Reference):
                if method.parameters and result.name != record.name and self.is_hidden(record):
                    return True
            elif (self.is_transient(result) and not self.has_destroyer(record)) or self.view_storage(
                record, method.result
            ) != "fixed":
                return True
        parts = (unqualified(field.type) for field in self.fields(record))
        return any((part := self._by_value(each)) and self.lends(part) for each in parts)

    def view_storage(self, owner: Record, view: Type) -> Storage:
        """For a value such as an iterator: what the least stable thing that it could point to does not survive."""
        record = self._by_value(view)
        if record is None or not self._scene.traits.of_record(record).is_handle:
            return "fixed"
        found = [FIXED]
        for field in self.fields(record):
            if std_name(field.type).endswith(("iterator", "span", "string_view")):
                found += self._held_by(owner).values()
            elif (target := pointee(field.type)) and (item := self.record_in(target)) and item.name != owner.name:
                found.append(self.holding(owner, item))
            elif target and builtin_name(target) not in ("", "void", "char"):
                found.append(self.holding(owner, None))
        return max((each.storage for each in found if not each.is_single), key=_ORDER.index)

    def destroys(self, owner: Record, item: Record) -> bool:
        """Whether a method of `owner` destroys such an item."""
        return not self._destroyed_by(owner).isdisjoint(self.kin(item))

    def has_destroyer(self, item: Record) -> bool:
        return not self._all_destroyed.isdisjoint(self.kin(item))

    def is_transient(self, item: Record) -> bool:
        """Whether the library makes and destroys these, or what they are members of, whenever it likes."""
        return not self._transient.isdisjoint(self.kin(item))

    @property
    def has_transients(self) -> bool:
        return bool(self._transient)

    def is_managed(self, item: Record) -> bool:
        """Whether only the library makes these, and has a function that destroys them. A copy would belong nowhere."""
        constructors = functions_of(item, "constructor")
        if not constructors or any(each.access == "public" and not each.deleted for each in constructors):
            return False
        is_made = not self._made_or_base.isdisjoint(self.kin(item))
        return self.is_transient(item) or (is_made and self.has_destroyer(item))

    def is_link(self, item: Record) -> bool:
        """Whether a managed object stands in a list by this member. A copy would point where the list did."""
        holders = (target for _, target in self.pointer_fields(item) if self.is_managed(target))
        return any(self._by_value(field.type) is item for holder in holders for field in self.fields(holder))

    def is_closed(self, item: Record) -> bool:
        """Whether it is managed, and nothing else may delete one, so that it is not meant to be derived from."""
        return self.is_managed(item) and not all(self._scene.traits.of_record(r).destroy for r in self.lineage(item))

    def stirs_root(self, owner: Record, method: Function) -> bool:
        """Whether a call on a part may end transient objects anywhere under its root, as removing a fixture does."""
        is_drastic = names.has_word(method.simple_name, "freeing", "shrinking", "switching")
        return self.has_transients and is_drastic and self.has_destroyer(owner) and not self.is_transient(owner)

    def is_released(self, record: Record) -> bool:
        """Whether a free function destroys one."""
        return record.name in self._released

    def is_counted(self, record: Record) -> bool:
        return record.name in self._counted

    def removed_by(self, owner: Record, method: Function) -> Record | None:
        """The class that a method such as `delete_attribute(name)` names, going by the getters that name it too."""
        parts = words(method.simple_name)
        if len(parts) != 2 or parts[0] not in names.listed("shrinking", "emptying"):
            return None
        noun = _singular(parts[1])
        getters = (m for m in self.methods(owner) if noun in map(_singular, words(m.simple_name)))
        found = [each for m in getters if _refers(m.result) and (each := self.record_in(m.result))]
        common = (a for a in found if all(a.name in self.kin(b) for b in found))
        return next(common, None)

    def is_seen_removing(self, owner: Record, function: Function) -> bool:
        """Whether its body takes objects out of a list, map or set of `owner`. Those of a vector are sought anyway."""
        containers = self._removable_containers(owner)
        singles = [field.simple_name for field in self._with_values_in_place(owner)]
        if not containers and not singles:
            return False
        return removes_from(self._model, function, containers, singles, self._all_methods(owner))

    @once_per_class
    def _removable_containers(self, owner: Record) -> list[str]:
        return [
            field.simple_name
            for field in self.fields(owner)
            if any(name and each == Holding("removable") for name, each in self._parts(field.type, FIXED, True))
        ]

    def in_place(self, type_: Type) -> list[tuple[str, Record]]:
        """The classes that a value has in its own bytes, but not always, each after `optional` or `variant`."""
        plain = unqualified(type_)
        if isinstance(plain, Array):
            return self.in_place(plain.element)
        if isinstance(plain, Named) and (name := std_name(plain)):
            parts = type_arguments(plain) if name in ("optional", "variant", *IN_PLACE) else ()
            held = [(name, each) for each in map(self._by_value, parts) if each and name in _SINGLE]
            return held + [found for part in parts for found in self.in_place(part)]
        record = self._by_value(plain)
        return [found for field in self.fields(record) for found in self.in_place(field.type)] if record else []

    def places_of(self, owner: Record, getter: Function, item: Record) -> list[tuple[str, bool]]:
        """Each `optional` or `variant` that a result may lie in, and whether it would be the whole value there."""
        fields = self._with_values_in_place(owner)
        mentioned = mentioned_names(self._model, getter) if fields else None
        if mentioned and any(field.simple_name in mentioned for field in self.fields(owner)):
            fields = [field for field in fields if field.simple_name in mentioned]
        held = (found for field in fields for found in self.in_place(field.type))
        places = ((kind, each, item.name in self.kin(each)) for kind, each in held)
        return [(kind, is_whole) for kind, each, is_whole in places if is_whole or self._has_member(each, item)]

    @once_per_class
    def _with_values_in_place(self, owner: Record) -> list[Variable]:
        return [field for field in self.fields(owner) if self.in_place(field.type)]

    def _has_member(self, record: Record, item: Record) -> bool:
        parts = (part for field in self.fields(record) if (part := self._by_value(field.type)))
        return any(part.name == item.name or self._has_member(part, item) for part in parts)

    def is_by_key(self, owner: Record, method: Function) -> bool:
        """Whether it touches one item of a map, whose keys differ in C++ whenever they do in Python."""
        for field in self.fields(owner) if method.kind == "method" and method.parameters else ():
            plain, given = unqualified(field.type), unqualified(referent(method.parameters[0].type))
            parts = type_arguments(plain) if isinstance(plain, Named) and std_name(plain) in _MAPS else ()
            if len(parts) != 2 or identity(unqualified(parts[0])) != identity(given):
                continue
            is_exact = std_name(given).endswith("string") or builtin_name(given) in INTEGERS
            if is_exact and not pointee(parts[1]) and uses_only_key(self._model, method, field.simple_name):
                return True
        return False

    def is_indexed(self, owner: Record, item: Record) -> bool:
        """Whether a subscript of `owner` gives references to such items."""
        subscripts = (each for each in self.methods(owner) if each.simple_name in ("operator[]", "at"))
        return any(_refers(each.result) and self.record_in(each.result) is item for each in subscripts)

    def lost_by(self, owner: Record, function: Function) -> list[Record]:
        """The classes that `owner` lends, and of which a body shows that the call may destroy some."""
        shown = self._shown_by_fields(owner)
        lost = {
            name
            for loses in self._losses(function)
            for name in (*loses.removes, *loses.replaces)
            if name not in shown or (shown[name] == Holding("removable") and name in loses.removes)
        }
        return [each for each in self._lent_by(owner) if self._is_akin(each, lost)] if lost else []

    @once_per_class
    def _lent_by(self, owner: Record) -> list[Record]:
        """The other classes that its methods give pointers or references to."""
        found = {each.name: each for method in self.methods(owner) for each in self._referred(method.result)}
        return [each for name, each in found.items() if name != owner.name]

    @once_per_class
    def _shown_by_fields(self, owner: Record) -> dict[str, Holding]:
        return dict(self._fields_hold(owner))

    def _referred(self, type_: Type, is_reached: bool = False) -> Iterator[Record]:
        plain = unqualified(referent(type_))
        is_reached |= isinstance(unaliased(type_), Pointer | Reference)
        if isinstance(plain, Named) and (name := std_name(plain)):
            for each in type_arguments(plain):
                yield from self._referred(each, is_reached or name in ("span", "reference_wrapper"))
        elif is_reached and (record := self.record_in(type_)):
            yield record

    def _is_akin(self, record: Record, others: set[str]) -> bool:
        derived = filter(None, (self._model.record(Named(name)) for name in others))
        is_base = any(record.name in self.kin(each) for each in derived)
        return is_base or not others.isdisjoint(self.kin(record))

    def _losses(self, function: Function) -> list[f.Loses]:
        return [each.loses.value for each in self._contracts.of(function).subjects.values() if each.loses]

    @once_per_class
    def _removable_from(self, owner: Record) -> set[str]:
        unnamed = (m for m in self.methods(owner) if not any(class_in(each.type) for each in m.parameters))
        return {each.name for m in unnamed if not m.const and (each := self.removed_by(owner, m))}

    @OncePer(attrgetter("as_type"), meanwhile=dict)
    def _held_by(self, owner: Record) -> dict[str, Holding]:
        held: dict[str, Holding] = {}
        for name, holding in self._members(owner):
            held[name] = max(holding, held.get(name, FIXED), key=_instability)
        return held

    @once_per_class
    def _members(self, record: Record) -> list[tuple[str, Holding]]:
        return list(self._find_members(record))

    def _find_members(self, record: Record) -> Iterator[tuple[str, Holding]]:
        """What its fields show, and for other classes what its methods are seen to do."""
        yield from (shown := list(self._fields_hold(record)))
        known = {record.name, *(name for name, _ in shown)}
        lent = self._lent_by(record) if record.complete else []
        for method in self.methods(record) if lent else ():
            loses = None if method.const or method.static else value_of(self._contracts.of(method).receiver.loses)
            for way, classes in loses.ways.items() if loses else ():
                unknown = (name for name in classes if name not in known)
                yield from ((n, _HOLDINGS[way]) for n in unknown if any(self._is_akin(each, {n}) for each in lent))

    def _fields_hold(self, record: Record) -> Iterator[tuple[str, Holding]]:
        owns = record.complete and self._scene.traits.of_record(record).has_destructor
        is_array = owns and self.is_container(record)
        for base in (base for each in self.lineage(record) for base in each.bases if std_name(base.type)):
            yield from self._parts(base.type, FIXED, owns)
        for field in self.fields(record):
            target = pointee(field.type) if isinstance(unaliased(field.type), Pointer) else None
            item = self.record_in(target) if target else None
            # A list's nodes point to each other; an array's items do not.
            is_linked = item and any(class_in(each.type) == item.as_type for each in self.fields(item))
            if target and is_array:
                yield from self._parts(target, Holding("removable" if is_linked else "movable"), owns)
            elif target and item and owns and not is_linked and field.simple_name in self._deleted_fields(record):
                yield from self._parts(target, Holding("removable", is_single=True), False)
            else:
                yield from self._parts(field.type, FIXED, owns)

    @once_per_class
    def _deleted_fields(self, record: Record) -> set[str]:
        """Those whose targets a method deletes while the object lives on."""
        methods = (method for method in self._all_methods(record) if not method.const)
        return {name for method in methods for name in deleted_names(self._model, method)}

    def _parts(self, type_: Type, outer: Holding, owns: bool) -> Iterator[tuple[str, Holding]]:
        """The classes in a value. With `owns`, its holder may delete the pointers in its containers."""
        plain = unqualified(type_)
        if isinstance(plain, Array):
            yield from self._parts(plain.element, outer, owns)
        elif isinstance(plain, Pointer) and owns and outer != FIXED:
            yield from self._parts(plain.target, Holding("removable"), False)
        elif isinstance(plain, Named) and (name := std_name(plain)):
            if name in _SINGLE:
                is_apart = name.endswith("ptr") or outer == FIXED
                outer = Holding("removable", is_single=outer == FIXED or outer.is_single) if is_apart else outer
            elif name in _CONTIGUOUS:
                outer = Holding("movable")
            elif name.endswith(("list", "deque", "map", "set", "queue", "stack")):
                outer = Holding("removable")
            elif name not in IN_PLACE:
                return
            for argument in type_arguments(plain):
                yield from self._parts(argument, outer, owns)
        elif builtin_name(plain) and outer != FIXED:
            yield DATA, outer
        elif record := self._by_value(plain):
            inline = (each for field in self.fields(record) if (each := self._by_value(field.type)))
            yield from ((each.name, outer) for each in (record, *inline) if outer != FIXED)
            for name, inner in self._held_by(record).items():
                yield name, Holding(inner.storage, inner.is_single and (outer == FIXED or outer.is_single))

    def _by_value(self, type_: Type) -> Record | None:
        plain = unqualified(type_)
        record = self._model.record(plain) if isinstance(plain, Named) and plain.kind == "class" else None
        return record if record and record.complete else None

    @once_per_class
    def _destroyed_by(self, owner: Record) -> set[str]:
        return {name for method in self.methods(owner) if not method.static for name in self._ended_by(method)}

    def _ended_by(self, function: Function) -> Iterator[str]:
        for index, parameter in enumerate(function.parameters):
            named = class_in(parameter.type) if pointee(parameter.type) else None
            if named and names.has_word(function.simple_name, "freeing", "closing", "shrinking"):
                fate = value_of(self._contracts.of(function)[index].fate)
                yield from [named.name] * bool(fate and fate.kind == "destroyed")

    @cached_property
    def _records(self) -> list[Record]:
        return [each for each in self._model.declarations if isinstance(each, Record) and not each.template]

    @cached_property
    def _all_destroyed(self) -> set[str]:
        return {name for record in self._records for name in self._destroyed_by(record)}

    @cached_property
    def _made(self) -> set[str]:
        makers = (m for each in self._records for m in self.methods(each) if names.has_word(m.simple_name, "making"))
        return {named.name for maker in makers if (named := class_in(maker.result))}

    @cached_property
    def _made_or_base(self) -> set[str]:
        return {base.name for each in self._records if each.name in self._made for base in self.lineage(each)}

    @cached_property
    def _transient(self) -> set[str]:
        """The classes that only hidden functions can make and destroy, and their members that link them up."""
        found = set()
        for record in self._records:
            hidden = (m for m in functions_of(record, "method") if m.static and m.access != "public" and m.parameters)
            frees = (m for m in hidden if names.has_word(m.simple_name, "freeing"))
            if not any(class_in(m.parameters[0].type) == record.as_type for m in frees):
                continue
            if not self._scene.traits.of_record(record).destroy and record.name not in self._made:
                parts = (part for field in self.fields(record) if (part := self._by_value(field.type)))
                links = (p for p in parts if any(class_in(each.type) == record.as_type for each in self.fields(p)))
                found |= {record.name, *(each.name for each in links)}
        return found

    @cached_property
    def _counted(self) -> set[str]:
        owners = (
            (name, value_of(contract[at].owner)) for name, contract in self._of_one_object for at in (f.RESULT, 0)
        )
        return {name for name, owner in owners if isinstance(owner, f.Owned) and owner.is_reference}

    @cached_property
    def _released(self) -> set[str]:
        fates = ((name, value_of(contract[0].fate)) for name, contract in self._of_one_object)
        return {name for name, fate in fates if fate and fate.kind == "destroyed"}

    @cached_property
    def _of_one_object(self) -> list[tuple[str, Contract]]:
        """The free functions that take one object, and hand out no other kind, each with the object's class."""
        functions = (each for each in free_functions(self._model) if len(each.parameters) == 1)
        return [
            (named.name, self._contracts.of(each))
            for each in functions
            if (named := class_in(each.parameters[0].type)) and class_in(each.result) in (None, named)
        ]


def _instability(holding: Holding) -> tuple[int, bool]:
    return _ORDER.index(holding.storage), not holding.is_single and holding != FIXED


def _refers(type_: Type) -> bool:
    return isinstance(unaliased(type_), Pointer | Reference) and class_in(referent(type_)) is not None


def _singular(word: str) -> str:
    return word.removesuffix("ren") if word == "children" else word.removesuffix("s")
