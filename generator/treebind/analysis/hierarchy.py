"""Base classes and virtual methods."""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from treebind.base.once import OncePer
from treebind.base.structs import replace
from treebind.model.declarations import Base, Function, Record
from treebind.model.queries import identity, signature_identity
from treebind.model.types import Named, unqualified
from treebind.model.unit import Model

MOST_TEMPLATE_BASES = 256


class Virtual(Struct, frozen=True):
    """The final overrider of a virtual method."""

    function: Function
    owner: Named
    reachable: bool = True
    """Whether a derived class can call it as `Owner::method`."""


once_per_class = OncePer(attrgetter("as_type"))


def functions_of(record: Record, kind: str) -> list[Function]:
    return [function for function in record.functions if function.kind == kind]


class Hierarchy:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._ancestors: dict[tuple[Named, bool], list[tuple[Base, Record]]] = {}
        self._virtuals: dict[Named, dict[object, Virtual]] = {}

    @once_per_class
    def bases(self, record: Record) -> list[tuple[Base, Record]]:
        """The direct bases whose definitions are known. A template that derives without end has none."""
        return [] if self._is_endless(record) else list(self._written_bases(record))

    def _written_bases(self, record: Record) -> Iterator[tuple[Base, Record]]:
        for base in record.bases:
            type_ = unqualified(base.type)
            found = self._model.record(type_) if isinstance(type_, Named) and type_.kind == "class" else None
            if found and found.complete and found.as_type != record.as_type:
                yield base, found

    def _is_endless(self, record: Record) -> bool:
        pending = [record]
        seen: set[Named] = set()
        while pending and len(seen) <= MOST_TEMPLATE_BASES:
            for _, parent in self._written_bases(pending.pop()):
                if parent.instance and parent.instance not in seen:
                    seen.add(parent.instance)
                    pending.append(parent)
        return len(seen) > MOST_TEMPLATE_BASES

    def ancestors(self, record: Record, *, public: bool = False) -> list[tuple[Base, Record]]:
        """Every base, nearest first on each path.

        A virtual base stands once. Any other stands twice if the class has several of it, and is thus ambiguous.
        """
        key = record.as_type, public
        if key not in self._ancestors:
            found = self._ancestors[key] = []
            counts: Counter[tuple[Named, bool]] = Counter()
            pending = self.bases(record)[::-1]
            while pending:
                base, parent = edge = pending.pop()
                kind = parent.as_type, base.virtual
                if (base.access == "public" or not public) and counts[kind] < (1 if base.virtual else 2):
                    counts[kind] += 1
                    found.append(edge)
                    pending += self.bases(parent)[::-1]
        return self._ancestors[key]

    def virtuals(self, record: Record) -> dict[object, Virtual]:
        key = record.as_type
        if key not in self._virtuals:
            table = self._virtuals[key] = {}
            for base, parent in self.bases(record):
                for signature, virtual in self.virtuals(parent).items():
                    inherited = virtual if base.access != "private" else replace(virtual, reachable=False)
                    table[signature] = (
                        self._dominant(table[signature], inherited, record) if signature in table else inherited
                    )
            table.pop(("~", (), False, ""), None)
            for member in record.members:
                if isinstance(member, Function) and member.template is None and not member.static:
                    signature = signature_identity(member) if member.virtual or table else None
                    if member.virtual or signature in table:
                        table[signature] = Virtual(member, key, member.access != "private")
        return self._virtuals[key]

    def _dominant(self, first: Virtual, second: Virtual, record: Record) -> Virtual:
        """Which of two inherited overriders counts. Only a virtual base is shared between two paths."""
        shared = {identity(parent.as_type) for base, parent in self.ancestors(record) if base.virtual}
        for winner, loser in ((first, second), (second, first)):
            owner = self._model.record(winner.owner)
            below = {identity(parent.as_type) for _, parent in self.ancestors(owner)} if owner else set()
            if shared and identity(loser.owner) in below | {identity(winner.owner)}:
                return winner
        return replace(second if second.function.pure else first, reachable=False)

    def allocators(self, record: Record) -> list[Function]:
        """The `operator new` overloads of the nearest class that has any."""
        for each in (record, *(parent for _, parent in self.ancestors(record))):
            if found := [m for m in functions_of(each, "method") if m.simple_name.replace(" ", "") == "operatornew"]:
                return found
        return []

    def is_abstract(self, record: Record) -> bool:
        return any(virtual.function.pure for virtual in self.virtuals(record).values())

    def is_polymorphic(self, record: Record) -> bool:
        return bool(self.virtuals(record)) or any(self.virtuals(parent) for _, parent in self.ancestors(record))

    def virtual_for(self, record: Record, function: Function) -> Virtual | None:
        table = self.virtuals(record)
        return table.get(signature_identity(function)) if table and not function.static else None
