"""Structs that a library calls back with, such as timers and requests. It points to them until it does."""

from collections.abc import Iterator

from treebind.analysis.c_structs import repeated_base
from treebind.base.once import cached_property
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.keepers import record_in
from treebind.contracts.lookup import free_functions
from treebind.contracts.scene import Source
from treebind.model.declarations import Function, Record
from treebind.model.queries import class_in, function_in, pointee
from treebind.model.types import Type


class Watchers(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        structs = self._structs(function)
        if not structs:
            return
        found = dict(self._beside_callbacks(function, known, structs))
        if not found and function.kind == "function":
            found = dict(self._enlisted(function, structs))
        for index, (kept, why) in found.items():
            yield Claim(index, kept, Evidence(Strength.NAME, why))

    def _structs(self, function: Function) -> dict[int, Record]:
        """The arguments that are objects which the callee may change."""
        pointers = self.scene.pointers(function).items()
        given = ((at, each) for at, each in pointers if at >= 0 and each.is_instance and not each.is_const)
        return {at: record for at, each in given if (record := record_in(self.scene, each.type))}

    def _beside_callbacks(
        self, function: Function, known: Contract, structs: dict[int, Record]
    ) -> Iterator[tuple[int, tuple[f.Kept, str]]]:
        for index, parameter in enumerate(function.parameters):
            kept = value_of(known[index].kept)
            if kept is None or kept.by is None:
                continue
            why = "a callback that is kept will be called with it"
            for at in (at for at, each in structs.items() if each.complete and each.name in _given_to(parameter.type)):
                if kept.by != at:
                    yield at, (kept, why)
                elif (host := self._host_of(function, at, structs)) is not None:
                    yield at, (f.Kept(host), why)

    def _host_of(self, function: Function, index: int, structs: dict[int, Record]) -> f.Subject | None:
        """Who will call a struct that holds its own callback. None if that keeps it already, or it calls itself."""
        record = structs[index]
        others = ((at, each) for at, each in structs.items() if at != index)
        hosts = (at for at, each in others if self._leads_to(record, each) or self._is_called_with(each))
        if (host := next(hosts, None)) is not None:
            return host
        is_armed = names.has_word(function.simple_name, "arming") and self.scene.traits.of_record(record).destroy
        return f.GLOBAL if is_armed and record.name not in self._hosted and self._is_plain(record) else None

    def _enlisted(self, function: Function, structs: dict[int, Record]) -> Iterator[tuple[int, tuple[f.Kept, str]]]:
        """As in `timer_init(loop, timer)`."""
        if len(structs) != 2 or not names.has_verb(function.simple_name, False, "making", "adding", "arming"):
            return
        for host, index in (sorted(structs), sorted(structs, reverse=True)):
            record = structs[index]
            if self._is_plain(record) and self._is_called_with(record) and self._leads_to(record, structs[host]):
                yield (
                    index,
                    (f.Kept(host), f"it points to its `{structs[host].simple_name}`, which may call back with it"),
                )
                return

    def _is_plain(self, record: Record) -> bool:
        return record.complete and not record.functions

    def _is_called_with(self, record: Record) -> bool:
        """Whether a callback in one of its own fields is given it."""
        given = {name for field in record.fields for name in _given_to(field.type)}
        return bool(given) and not given.isdisjoint(self._kin(record))

    def _leads_to(self, record: Record, host: Record) -> bool:
        """Whether a field of it points to the host, or is a callback that is given the host."""
        pointed = {named.name for field in record.fields if pointee(field.type) and (named := class_in(field.type))}
        given = {name for field in record.fields for name in _given_to(field.type)}
        return record is not host and not (pointed | given).difference(self._kin(record)).isdisjoint(self._kin(host))

    def _kin(self, record: Record) -> list[str]:
        """Its name, and those of the structs whose fields it starts with."""
        others = (each for each in self.scene.model.declarations if isinstance(each, Record))
        base = repeated_base(self.scene.model, record, others)
        return [record.name, *(self._kin(base) if base else ())]

    @cached_property
    def _hosted(self) -> set[str]:
        """The structs that some function gives to a host."""
        given = ((each, self._structs(each)) for each in free_functions(self.scene.model) if len(each.parameters) > 1)
        records = (structs[at] for each, structs in given for at, _ in self._enlisted(each, structs))
        return {name for record in records for name in self._kin(record)}


class Requests(Source):
    """What is given with a request is used until the library calls back, so the request keeps it."""

    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        pointers = {at: each for at, each in self.scene.pointers(function).items() if at >= 0}
        kept = {at: value for at in pointers if (value := value_of(known[at].kept)) and value.by is not None}
        given = {name for at in kept for name in _given_to(pointers[at].type)}
        structs = ((at, class_in(pointers[at].type)) for at in kept if pointers[at].is_instance)
        request = next((at for at, named in structs if named and named.name in given), None)
        if request is None:
            return
        why = Evidence(Strength.NAME, "the request may use it until its callback runs")
        adds = names.has_verb(function.simple_name, function.kind != "function", "adding", "also_storing")
        for index, pointer in pointers.items():
            facets = known[index]
            is_array = not isinstance(value_of(facets.extent), f.One | None)
            is_data = is_array or pointer.is_text or (pointer.is_instance and pointer.is_const)
            if is_data and not (facets.kept or facets.fate or facets.closure) and index != kept[request].by:
                yield Claim(index, f.Kept(request, until_replaced=not adds), why)


def _given_to(type_: Type) -> set[str]:
    """The structs that a function pointer takes pointers to."""
    signature = function_in(type_)
    given = signature.parameters if signature else ()
    return {named.name for each in given if pointee(each) and (named := class_in(each))}
