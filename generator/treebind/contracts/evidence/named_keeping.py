"""Which arguments the callee goes on pointing to, judged from its name and from what its receiver could hold.

- A constructor keeps the objects that it is given, and the text and buffers that its class could point to.
- A function that makes an object has that object keep what it could point to.
- A setter or an adder has its receiver keep objects, text and buffers.
- Any other mutating call has its receiver keep the latest of what it could point to. An opaque receiver could point
  to anything. A kept buffer cannot be resized, so none is taken to be kept by such a receiver, or by `read` or `write`.
"""

from collections.abc import Iterator

from treebind.analysis.traits import self_parameter
from treebind.base.once import once_each
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.keepers import Reach, is_polymorphic, keeper_of, record_in, views_filled
from treebind.contracts.pointers import Indirection
from treebind.contracts.scene import Source
from treebind.model.declarations import Function, Record
from treebind.model.queries import referent, std_name, symbol_of, type_arguments
from treebind.model.types import Named, Type, is_const, unqualified

Reading = tuple[f.Kept, str]


class NamedKeeping(Source):
    @once_each
    def reach(self, record: Record) -> Reach:
        return Reach(self.scene, record)

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        call = None
        for index, parameter in enumerate(function.parameters):
            facets = known[index]
            if facets.kept or (facets.fate and facets.fate.value.is_given_up):
                continue
            if index in self.scene.pointers(function) or isinstance(unqualified(parameter.type), Named):
                call = call or _Call(self, function, known)
                if reading := call.keeping(index):
                    yield Claim(index, reading[0], Evidence(Strength.NAME, reading[1]))


class _Call:
    def __init__(self, source: NamedKeeping, function: Function, known: Contract) -> None:
        scene = source.scene
        self._source, self._scene, self._function, self._known = source, scene, function, known
        self._name, self._is_member = function.simple_name, function.kind != "function"
        self._pointers, self._keeper = scene.pointers(function), keeper_of(scene, function)
        self._record = None
        if self._keeper == f.RECEIVER:
            self._record = scene.class_of(function)
        elif self._keeper != f.GLOBAL:
            self._record = record_in(scene, function.parameters[self._keeper].type)
        self._sets = self._has_verb("setting")
        self._stores = not function.const and (self._sets or self._has_verb("adding", "also_storing"))

    def _has_verb(self, *kinds: str) -> bool:
        return names.has_verb(self._name, self._is_member, *kinds)

    def keeping(self, index: int) -> Reading | None:
        pointer, type_ = self._pointers.get(index), self._function.parameters[index].type
        if pointer and pointer.kind == "function":
            return None
        extent = value_of(self._known[index].extent)
        is_single = extent is None or isinstance(extent, f.One)
        if pointer and is_single and not pointer.is_text and not pointer.is_instance and not pointer.is_const:
            return self._of_variable(pointer)
        if pointer and is_single and pointer.kind == "number":
            return None if pointer.is_reference else self._of_variable(pointer)
        if self._function.kind == "constructor":
            return self._by_new_object(pointer, type_, is_single)
        stored = self._by_receiver(pointer, type_, is_single) if index != self._keeper else None
        return stored or (self._by_result(pointer, is_single) if pointer else None) or self._by_view(pointer)

    def _by_view(self, pointer: Indirection | None) -> Reading | None:
        """A converted string would otherwise last only for the call."""
        is_string = pointer is not None and pointer.kind == "string" and pointer.is_const
        views = views_filled(self._scene, self._function) if is_string else []
        return (f.Kept(views[0], until_replaced=True), "a view that is filled in could point to it") if views else None

    def _of_variable(self, pointer: Indirection) -> Reading | None:
        """A free function has nowhere to keep a pointer when it adds, and does not keep where it reports to."""
        if self._known[pointer.subject].direction or self._known.measured_by(pointer.subject):
            return None
        if self._function.kind == "constructor":
            return f.Kept(f.RECEIVER), "it is given to a constructor"
        if pointer.is_reference or pointer.kind != "number":
            return None
        if self._is_member:
            is_kept = self._has_verb("storing_scalars", "adding")
        else:
            is_kept = self._has_verb("storing_scalars") and not names.has_word(pointer.name, "reports")
        return (f.Kept(self._keeper), "the function is named like a setter") if is_kept else None

    def _by_new_object(self, pointer: Indirection | None, type_: Type, is_single: bool) -> Reading | None:
        record, traits = self._record, self._scene.traits
        if record is None:
            return None
        own, reach, given = traits.of_record(record), self._source.reach(record), traits.of(referent(type_))
        if self_parameter(self._function, record) and not own.points:
            return None
        if (pointer and pointer.is_instance and is_single) or given.points_to_objects:
            is_kept = True
        elif _is_view(pointer, type_, is_single) or given.points_to_data:
            is_kept = (
                own.points_to_data
                or reach.is_hidden
                or _pins(record.simple_name)
                or (not std_name(type_) and not pointer)
            )
        else:
            is_kept = pointer is not None and own.points_to_data and (own.is_handle or reach.views_data)
        return (f.Kept(f.RECEIVER), "it is given to a constructor") if is_kept else None

    def _by_receiver(self, pointer: Indirection | None, type_: Type, is_single: bool) -> Reading | None:
        reach = self._source.reach(self._record) if self._record else None
        receiver = self._pointers.get(self._keeper) if self._keeper >= 0 else None
        mutates = not (self._function.const or symbol_of(self._function) or (receiver and receiver.is_const))
        mutates = mutates and reach is not None and not self._has_verb("questions")
        if _has_text_views(referent(type_)):
            pointer = None
        if _is_view(pointer, type_, is_single) or _has_text_views(referent(type_)):
            is_text = pointer is None or pointer.is_text
            fits = reach is not None and (reach.can_point_to(pointer) if pointer else reach.views_data)
            if not (is_text and is_single) and _pins(self._name) and not self._makes():
                return f.Kept(self._keeper), "the function is named like one that points into its argument"
            if self._stores and fits and not self._sets:
                return f.Kept(self._keeper), "the function is named like an adder"
            is_hidden = reach is not None and reach.is_hidden and is_text and is_single
            is_copied = not is_single and self._has_verb("transferring")
            is_kept = (self._sets and self._stores) or (mutates and (fits or is_hidden) and not is_copied)
            return (f.Kept(self._keeper, until_replaced=True), self._why()) if is_kept else None
        if self._stores and self._stores_object(pointer, type_, reach):
            is_only = self._sets and len(self._function.parameters) == 1 + (self._keeper >= 0)
            return f.Kept(self._keeper, until_replaced=is_only), self._why()
        if mutates and reach and pointer and pointer.is_instance:
            is_handed = not pointer.is_reference and not pointer.is_const and reach.is_hidden
            if is_handed or (reach.can_point_to(pointer) and not self._makes()):
                return f.Kept(self._keeper, until_replaced=True), self._why()
        if mutates and reach and reach.can_point_to_items(referent(type_)):
            return f.Kept(self._keeper, until_replaced=True), self._why()
        return None

    def _why(self) -> str:
        return "the function is named like a setter" if self._stores else "the receiver could point to it"

    def _stores_object(self, pointer: Indirection | None, type_: Type, reach: Reach | None) -> bool:
        record = self._record if self._keeper == f.RECEIVER else None
        points = (
            record is None or self._scene.traits.of_record(record).points_to_objects or bool(reach and reach.is_hidden)
        )
        if pointer and pointer.is_instance and pointer.is_reference:
            has_place = (
                record is not None and reach is not None and (not pointer.is_const or reach.can_point_to(pointer))
            )
            return points and (has_place or is_polymorphic(self._scene, pointer.type))
        if pointer and pointer.is_instance:
            return True
        given = self._scene.traits.of(referent(type_))
        return given.points_to_objects if std_name(referent(type_)) else given.points and points and record is not None

    def _makes(self) -> bool:
        return self._made() is not None and names.has_word(self._name, "making")

    def _made(self) -> Record | None:
        """The class of what is returned, or else put out."""
        result = self._pointers.get(f.RESULT)
        if result and result.is_reference:
            return None
        outputs = (each.target for at, each in self._pointers.items() if at >= 0 and each.inner and not each.is_const)
        return next(filter(None, (record_in(self._scene, each) for each in (self._function.result, *outputs))), None)

    def _by_result(self, pointer: Indirection, is_single: bool) -> Reading | None:
        made = self._made()
        if made is None or not (pointer.is_instance or _is_view(pointer, pointer.type, is_single)):
            return None
        reach, is_allocated = self._source.reach(made), unqualified(self._function.result) != Named(made.name)
        # What a smart pointer leads to may be of a derived class, whose fields cannot be seen.
        is_hidden = is_allocated and (reach.is_hidden or is_polymorphic(self._scene, self._function.result))
        # `source_buffer(archive*, data, size)` makes a `source`.
        is_its_own = (
            self._name.startswith(f"{made.simple_name}_") and made is not self._record and not pointer.is_instance
        )
        is_named = names.has_word(self._name, "making", "pinning") or is_its_own
        is_kept = (reach.can_point_to(pointer) and (is_named or is_allocated)) or (is_hidden and is_named)
        return (f.Kept(f.RESULT), "what the function makes could point to it") if is_kept else None


def _is_view(pointer: Indirection | None, type_: Type, is_single: bool) -> bool:
    """Whether C++ is given Python's own bytes, or a copy that Python holds."""
    if std_name(referent(type_)).endswith(("string_view", "span")):
        return pointer is None or is_const(pointer.target)
    return pointer is not None and (pointer.is_text or not is_single)


def _has_text_views(type_: Type) -> bool:
    """A `string_view`, or a container of them at any depth."""
    plain, name = unqualified(type_), std_name(type_)
    if not name or not isinstance(plain, Named):
        return False
    return name.endswith("string_view") or any(map(_has_text_views, type_arguments(plain)))


def _pins(name: str) -> bool:
    return names.has_word(name, "pinning") or "inplace" in name.lower().replace("_", "")
