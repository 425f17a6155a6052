"""The length and the direction of a pointer field, judged from its name and its neighbours.

A length that is named after the pointer is its own, wherever it stands: `next_in` and `avail_in`. One that is named
after nothing belongs to the array beside it, if the struct has no other that it could be a factor of.
"""

from collections.abc import Iterator

from treebind.base.words import words
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Claim, Evidence, Strength
from treebind.contracts.evidence.named_text import image_extent, is_image, is_named_like_text
from treebind.contracts.pointers import is_byte, kind_of
from treebind.contracts.scene import Source
from treebind.model.declarations import Record, Variable
from treebind.model.queries import INTEGERS, builtin_name, class_in, identity, pointee
from treebind.model.types import Pointer, Type, unaliased


class NamedFields(Source):
    def of_field(self, field: Variable, record: Record) -> Iterator[Claim]:
        plain, name = unaliased(field.type), field.simple_name
        if not isinstance(plain, Pointer):
            return
        kind = kind_of(self.scene.model, self.scene.rules, plain.target)
        if length := self._length(field, record, kind):
            yield _guess(f.Items(f.Member(length)), f"`{length}` is named like its length")
        elif is_byte(plain.target) and (image := _image(field, record)):
            yield _guess(image, "its neighbours are named like an image's height and stride")
        elif is_named_like_text(plain.target) and not names.has_word(name, "cursors", "beginnings", "ends"):
            yield _guess(f.Terminated(), "its type is named like a character")
        elif kind == "number" and (is_byte(plain.target) or names.is_array(name)):
            yield _guess(f.Many(), "it points to bytes" if is_byte(plain.target) else "its name suggests it")
        if sides := names.stem(name) & {"in", "out"}:
            yield _guess(f.Direction.OUT if "out" in sides else f.Direction.IN, "its name suggests it")

    def _length(self, field: Variable, record: Record, kind: str) -> str:
        target = pointee(field.type)
        assert target is not None
        if kind in ("function", "handle", "string", "value") or record.key == "union":
            return ""
        if kind == "void" and names.has_word(field.simple_name, "user_data"):
            return ""
        found = lengths_of(field, record)
        if kind == "object" and not self._is_array_of_objects(field, target, record, found):
            return ""
        return found[0].simple_name if found else ""

    def _is_array_of_objects(self, field: Variable, target: Type, record: Record, lengths: list[Variable]) -> bool:
        """A node that points to its own kind stands for a list or a tree, and `info_size` is a `sizeof`."""
        named = class_in(target)
        item = self.scene.model.record(named) if named else None
        if item is None or not lengths or self.scene.hierarchy.is_polymorphic(item):
            return False
        is_linked = any(pointee(each.type) and class_in(each.type) == named for each in item.fields)
        is_counted = names.is_count(lengths[0].simple_name) and bool(_stem(lengths[0], record))
        return not is_linked and (is_counted or names.is_array(field.simple_name))


def lengths_of(field: Variable, record: Record) -> list[Variable]:
    """The fields that seem to measure a pointer: how much is used before how much there is room for."""
    fields = [each for each in record.fields if each.access == "public" and not each.in_union]
    target = pointee(field.type)
    if target is None or field not in fields:
        return []
    lengths = [each for each in fields if _is_length(each) and _has_unit(each, target)]
    own, name = _stem(field, record), field.simple_name
    found = [each for each in lengths if own and _stem(each, record) == own]
    if name.endswith("v"):  # Named like `argv` and `argc`.
        found += [each for each in fields if each.simple_name == f"{name[:-1]}c" and _is_integer(each)]
    found += [each for each in lengths if each.simple_name == f"n{name}" and each not in found]
    is_text = builtin_name(target) == "char" or is_named_like_text(target)
    # The `size` beside a `path` is that of the file.
    if not found and (not is_text or name.lower().endswith(tuple(names.listed("contents", "texts")))):
        general = [each for each in lengths if not _stem(each, record) or len(fields) == 2]
        used = [each for each in general if not _is_room(each)]
        has_factors = len(used) > 1 or any(_is_dimension(each) for each in fields if not is_byte(target))
        if not has_factors and any(field in _beside(each, fields) for each in general):
            found = general
    return sorted(found, key=_is_room)


def _image(field: Variable, record: Record) -> f.Items | None:
    fields = [each for each in record.fields if each.access == "public" and not each.in_union]
    buffers = [each for each in fields if pointee(each.type) and is_image(each.simple_name)]
    sizes = {each.simple_name: f.Member(each.simple_name) for each in fields if _is_integer(each)}
    return image_extent(sizes) if buffers == [field] else None


def _beside(length: Variable, fields: list[Variable]) -> list[Variable]:
    """The pointer before a length, or else after it. Arrays of the same numbers in a row share it."""
    at = fields.index(length)
    for side in (fields[:at][::-1], fields[at + 1 :]):
        if side and isinstance(plain := unaliased(side[0].type), Pointer):
            if is_byte(plain.target) or not builtin_name(plain.target):
                return side[:1]
            differs = (index for index, each in enumerate(side) if identity(each.type) != identity(plain))
            return side[: next(differs, len(side))]
    pointers = [each for each in fields if isinstance(unaliased(each.type), Pointer)]
    return [each for each in pointers if len(pointers) == 1 and names.is_buffer(each.simple_name)]


def _stem(field: Variable, record: Record) -> frozenset[str]:
    """Without a prefix that all the fields have."""
    prefixes = {words(each.simple_name)[:1] for each in record.fields}
    shared = names.stem(prefixes.pop()[0]) if len(prefixes) == 1 and () not in prefixes else frozenset()
    return names.stem(field.simple_name) - shared - names.listed("cursors", "field_lengths", "rooms", "tables")


def _is_integer(field: Variable) -> bool:
    return builtin_name(field.type) in INTEGERS


def _is_length(field: Variable) -> bool:
    name = field.simple_name
    return _is_integer(field) and (names.is_size(name) or names.has_word(name, "field_lengths", "rooms"))


def _is_room(field: Variable) -> bool:
    return names.has_word(field.simple_name, "rooms")


def _is_dimension(field: Variable) -> bool:
    return _is_integer(field) and names.has_word(field.simple_name, "dimensions", "strides")


def _has_unit(length: Variable, target: Type) -> bool:
    """Whether it counts what a length must: items, or the bytes behind a `void*`."""
    if names.has_word(length.simple_name, "byte_counts"):
        return is_byte(target)
    return builtin_name(target) != "void" or not names.is_count(length.simple_name)


def _guess(value: f.Value, why: str) -> Claim:
    return Claim(f.RESULT, value, Evidence(Strength.NAME, why))
