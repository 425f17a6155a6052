"""What the place of a struct in its library says about the pointers in it."""

from collections.abc import Iterable, Iterator

from treebind.base.once import cached_property
from treebind.contracts import vocabulary as names
from treebind.contracts.lookup import free_functions
from treebind.model.declarations import Declaration, Record
from treebind.model.queries import class_in, pointee
from treebind.model.types import Array, Named, Type, is_const, unqualified
from treebind.model.unit import Model


class Layouts:
    def __init__(self, model: Model) -> None:
        self._model = model

    def record_in(self, type_: Type) -> Record | None:
        """The class that a field is, or is an array of."""
        while isinstance(plain := unqualified(type_), Array):
            type_ = plain.element
        return self._model.record(plain) if isinstance(plain, Named) and plain.kind == "class" else None

    def is_plain(self, record: Record) -> bool:
        """Whether C could have declared it."""
        if not record.complete or record.bases or record.functions:
            return False
        parts = (unqualified(each.type) for each in record.fields)
        inner = (self.record_in(each.type) for each in record.fields)
        has_library_type = any(isinstance(part, Named) and part.kind == "std" for part in parts)
        return not has_library_type and all(self.is_plain(each) for each in inner if each)

    def is_overlaid(self, record: Record) -> bool:
        """Whether it is part of some union, so that its pointers may be another member's bytes."""
        return record.name in self._overlaid

    def is_managed(self, record: Record) -> bool:
        """Whether the library may free what it points to."""
        has_destructor = any(each.kind == "destructor" for each in record.functions)
        return has_destructor or record.name in self._managed

    @cached_property
    def _overlaid(self) -> set[str]:
        members = (each for record in _records(self._model.declarations) for each in record.fields if each.in_union)
        return self._with_parts(each.type for each in members)

    @cached_property
    def _managed(self) -> set[str]:
        releases = (
            each for each in free_functions(self._model) if names.has_word(each.simple_name, "freeing", "closing")
        )
        targets = (pointee(parameter.type) for each in releases for parameter in each.parameters[-1:])
        return self._with_parts(each for each in targets if each and not is_const(each) and class_in(each))

    def _with_parts(self, types: Iterable[Type]) -> set[str]:
        found, pending = set[str](), list(types)
        while pending:
            record = self.record_in(pending.pop())
            if record and record.name not in found:
                found.add(record.name)
                pending += (each.type for each in record.fields)
        return found


def _records(declarations: Iterable[Declaration]) -> Iterator[Record]:
    for each in declarations:
        if isinstance(each, Record) and each.template is None:
            yield each
            yield from _records(each.members)
