"""Gives the contract of any function or field, asking each source of evidence once."""

from treebind.base.structs import replace
from treebind.contracts.contract import Contract, Facets
from treebind.contracts.evidence.attributes import Attributes
from treebind.contracts.evidence.bodies import Bodies
from treebind.contracts.evidence.closures import Closures
from treebind.contracts.evidence.declarations import Declarations
from treebind.contracts.evidence.documentation import Documentation
from treebind.contracts.evidence.gtk_doc import GtkDoc
from treebind.contracts.evidence.launches import Launches
from treebind.contracts.evidence.macros import inherited
from treebind.contracts.evidence.named_directions import NamedDirections
from treebind.contracts.evidence.named_extents import NamedExtents
from treebind.contracts.evidence.named_fates import NamedFates
from treebind.contracts.evidence.named_fields import NamedFields
from treebind.contracts.evidence.named_keeping import NamedKeeping
from treebind.contracts.evidence.named_text import NamedText
from treebind.contracts.evidence.references import References
from treebind.contracts.evidence.rules import Rules
from treebind.contracts.evidence.sal import Sal
from treebind.contracts.evidence.watchers import Requests, Watchers
from treebind.contracts.facets import RECEIVER, Many, Subject
from treebind.contracts.layouts import Layouts
from treebind.contracts.merge import merged
from treebind.contracts.scene import Scene, Source
from treebind.model.declarations import Function, Record, Variable
from treebind.model.queries import builtin_name, class_in, pointee
from treebind.model.types import Type

_SOURCES: tuple[type[Source], ...] = (
    Rules,
    Attributes,
    Sal,
    GtkDoc,
    Declarations,
    Bodies,
    Launches,
    Documentation,
    Launches,
    Closures,
    Watchers,
    NamedExtents,
    NamedText,
    NamedFields,
    NamedDirections,
    References,
    NamedFates,
    Requests,
    NamedKeeping,
)
"""Strongest first, since each is told what those before it have settled."""


class Contracts:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.layouts = Layouts(scene.model)
        self._fields: dict[int, tuple[Variable, Facets]] = {}
        self._sources = [source(scene) for source in _SOURCES]
        self._without_pointers = [source for source in self._sources if not source.reads_pointers_only]
        self._after_bodies: dict[int, Contract] = {}
        self._known: dict[int, tuple[Function, Contract]] = {}

    def of(self, function: Function) -> Contract:
        """It need not be in the model: a callback's type, made into a `Function`, is judged like any other."""
        if known := self._known.get(id(function)):
            return known[1]
        contract = Contract()
        if function.macro:
            contract = merged(contract, inherited(self.scene.model, function, self.of))
        for source in self._sources if self.scene.pointers(function) else self._without_pointers:
            if claims := [*source.of_function(function, contract)]:
                contract = merged(contract, claims)
            if type(source) is Bodies:
                self._after_bodies[id(function)] = contract
        self._known[id(function)] = function, contract
        return contract

    def settled(self, function: Function) -> Contract | None:
        """Its contract, if anything has asked for that."""
        return self._known[id(function)][1] if id(function) in self._known else None

    def asked(self) -> list[tuple[Function, Contract]]:
        return list(self._known.values())

    def as_shown(self, function: Function) -> Contract:
        """Its contract, but with "several items" where a body showed only that, and weaker evidence how many."""
        contract = self.of(function)
        vague = {
            subject: replace(contract[subject], extent=facets.extent)
            for subject, facets in self._after_bodies[id(function)].subjects.items()
            if facets.extent and isinstance(facets.extent.value, Many)
        }
        return replace(contract, subjects={**contract.subjects, **vague})

    def release_of(self, name: str, pointer: Type) -> Function | None:
        """The function of this name, if it can release such a pointer with no other argument.

        It must be known to end an instance that Python passes it, or Python would release that again.
        """
        model, named = self.scene.model, class_in(pointer)
        record = model.record(named) if named else None
        parents = self.scene.hierarchy.ancestors(record, public=True) if record and record.complete else ()
        classes = {each.name for each in (record, *(parent for _, parent in parents)) if each}
        for function in model.find(name):
            if (
                not isinstance(function, Function)
                or function.template
                or function.deleted
                or function.access != "public"
            ):
                continue
            is_method = function.kind == "method" and not function.static
            if not all(each.default for each in function.parameters[0 if is_method else 1 :]):
                continue
            if is_method:
                if function.scope in classes and self._ends(function, RECEIVER):
                    return function
            elif function.parameters and (target := pointee(function.parameters[0].type)):
                taken = class_in(function.parameters[0].type)
                if builtin_name(target) == "void" or not (taken or record):
                    return function
                if taken and taken.name in classes and self._ends(function, 0):
                    return function
        return None

    def _ends(self, function: Function, subject: Subject) -> bool:
        fate = self.of(function)[subject].fate
        return fate is not None and fate.value.is_given_up

    def of_field(self, field: Variable, record: Record) -> Facets:
        if id(field) not in self._fields:
            contract = Contract()
            for source in self._sources:
                contract = merged(contract, source.of_field(field, record))
            self._fields[id(field)] = field, contract.result
        return self._fields[id(field)][1]
