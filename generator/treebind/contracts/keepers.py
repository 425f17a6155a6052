"""Who could keep an argument after a call."""

from collections.abc import Iterator

from treebind.contracts import vocabulary
from treebind.contracts.facets import GLOBAL, RECEIVER, Subject
from treebind.contracts.pointers import Indirection
from treebind.contracts.scene import Scene
from treebind.model.declarations import Function, Record, Variable
from treebind.model.queries import builtin_name, class_in, pointee, std_name, type_arguments
from treebind.model.types import Builtin, Named, Pointer, Reference, Type, is_const, unaliased, unqualified

_SMART = ("unique_ptr", "shared_ptr")
_MOST_FIELDS_OF_A_VIEW = 4


def keeper_of(scene: Scene, function: Function) -> Subject:
    """The receiver. A C function works on its first argument, unless it installs that: `set_logger(Logger*, int)`."""
    if function.kind != "function" and not function.static:
        return RECEIVER
    pointers = scene.pointers(function)
    first = pointers.get(0)
    if first is None or not first.is_instance or len(function.parameters) < 2:
        return GLOBAL
    installs = vocabulary.has_verb(function.simple_name, True, "setting", "adding", "also_storing")
    has_others = any(each.is_instance and not each.is_reference for at, each in pointers.items() if at > 0)
    return GLOBAL if installs and is_polymorphic(scene, first.type) and not has_others else 0


def record_in(scene: Scene, type_: Type) -> Record | None:
    """The class that a type is, or leads to through a pointer, a reference or a smart pointer."""
    plain = unqualified(type_)
    if type(plain) is Named and plain.args and std_name(plain) in _SMART:
        return record_in(scene, type_arguments(plain)[0])
    named = class_in(type_)
    return scene.model.record(named) if named else None


def next_field(scene: Scene, type_: Type) -> Variable | None:
    """The field by which a plain struct leads to the next of a list."""
    record = record_in(scene, type_)
    if record is None or record.bases or record.instance or any(each.access != "public" for each in record.members):
        return None
    fields = (each for each in record.fields if not each.in_union)
    links = (each for each in fields if (target := pointee(each.type)) and not pointee(target))
    own = (each for each in links if record_in(scene, each.type) is record)
    return next((each for each in own if vocabulary.has_word(each.simple_name, "following")), None)


def is_polymorphic(scene: Scene, type_: Type) -> bool:
    record = record_in(scene, type_)
    return bool(record and record.complete and scene.hierarchy.is_polymorphic(record))


def views_filled(scene: Scene, function: Function) -> list[Subject]:
    """The parameters through which a call may aim small objects, which own nothing, at text or constant data."""

    def is_view(pointer: Indirection) -> bool:
        record = record_in(scene, pointer.target) if pointer.kind == "object" and not pointer.is_const else None
        if record is None or not scene.traits.of_record(record).is_handle:
            return False
        fields = record.fields
        return len(fields) <= _MOST_FIELDS_OF_A_VIEW and Reach(scene, record).views_data

    pointers = scene.pointers(function) if function.kind != "constructor" else {}
    return [at for at, pointer in pointers.items() if at >= 0 and is_view(pointer)]


class Reach:
    """What the fields of a class can point to."""

    def __init__(self, scene: Scene, record: Record) -> None:
        self._scene = scene
        records = [record, *(parent for _, parent in scene.hierarchy.ancestors(record))] if record.complete else []
        fields = [field.type for each in records for field in each.fields]
        self._targets = [target for field in fields for target in _targets(field)]
        hidden = (record_in(scene, field) for field in fields)
        self.is_hidden = not record.complete or any(each and not each.complete for each in hidden)
        """Whether it is opaque, or has a part that is."""
        self.views_data = any(is_const(target) and builtin_name(target) for target in self._targets)
        """Whether it points to constant text or numbers, as opposed to a buffer of its own."""

    def can_point_to(self, pointer: Indirection) -> bool:
        """Whether a field that can be seen has a fitting type."""
        if pointer.is_text:
            return self.views_data
        if not pointer.is_instance:
            name = builtin_name(pointer.target)
            fitting_types = (t for t in self._targets if name and is_const(t) == pointer.is_const)
            return any(builtin_name(t) in (name, "void") or (name == "void" and builtin_name(t)) for t in fitting_types)
        record = record_in(self._scene, pointer.target)
        if record is None:
            return False
        parents = self._scene.hierarchy.ancestors(record) if record.complete else ()
        names = {record.name, *(parent.name for _, parent in parents)}
        fitting = (class_in(t) for t in self._targets if pointee(t) is None and (is_const(t) or not pointer.is_const))
        return any(named and named.name in names for named in fitting)

    def can_point_to_items(self, container: Type) -> bool:
        """The same for the objects that a standard container of pointers leads to."""
        items = (each for each in _targets(container) if std_name(container) and class_in(each) and not pointee(each))
        return any(self.can_point_to(Indirection(0, "", Pointer(each), each, "object")) for each in items)


def _targets(type_: Type) -> Iterator[Type]:
    plain = unaliased(type_)
    if isinstance(plain, Pointer | Reference):
        yield plain.target
    elif isinstance(plain, Named) and (name := std_name(plain)):
        if name.endswith("string_view"):
            yield Builtin("char", const=True)
        for part in type_arguments(plain):
            yield from (part,) if name in ("span", "reference_wrapper") else _targets(part)
