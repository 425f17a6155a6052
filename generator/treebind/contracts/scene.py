"""What a source of evidence may consult, and what it must offer."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from treebind.analysis.hierarchy import Hierarchy
from treebind.analysis.moving import Moving
from treebind.analysis.traits import Traits, TraitTable
from treebind.base.diagnostics import Diagnostics
from treebind.base.once import OncePer, once_each
from treebind.config.settings import Settings
from treebind.contracts.contract import Claim, Contract
from treebind.contracts.facets import Subject
from treebind.contracts.pointers import Indirection, indirections
from treebind.model.declarations import Function, Record, Variable
from treebind.model.types import Named, unqualified
from treebind.model.unit import Model
from treebind.rules.ndarrays import array_type
from treebind.rules.rulebook import Rulebook


class Scene(Struct, frozen=True, dict=True):
    model: Model
    settings: Settings
    rules: Rulebook
    hierarchy: Hierarchy
    traits: TraitTable
    moving: Moving
    diagnostics: Diagnostics

    @staticmethod
    def of(model: Model, settings: Settings, rules: Rulebook, diagnostics: Diagnostics) -> "Scene":
        hierarchy = Hierarchy(model)

        def of_array(type_: Named) -> Traits | None:
            array = array_type(rules, type_)
            if array is None:
                return None
            return Traits(default=not array.is_view, assign=not array.is_view, points_to_data=array.is_view)

        traits = TraitTable(model, hierarchy, of_array)
        return Scene(model, settings, rules, hierarchy, traits, Moving(model, hierarchy, rules), diagnostics)

    @OncePer(attrgetter("scope"))
    def class_of(self, member: Function) -> Record | None:
        named = unqualified(self.model.parse_type(member.scope)) if member.scope.endswith(">") else None
        found = [self.model.record(named)] if isinstance(named, Named) else self.model.find(member.scope)
        return next((each for each in found if isinstance(each, Record) and each.complete), None)

    @once_each
    def pointers(self, function: Function) -> dict[Subject, Indirection]:
        """Its parameters that are pointers or references, and then its result if that is one."""
        return indirections(self.model, self.rules, function)


class Source:
    """One kind of evidence. Of its own claims about one facet, the first counts."""

    reads_pointers_only = False
    """Whether it has nothing to say of a function that has no pointer or reference."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def of_function(self, function: Function, known: Contract) -> Iterable[Claim]:
        """`known` is what the sources before this one have settled."""
        return ()

    def of_field(self, field: Variable, record: Record) -> Iterable[Claim]:
        """Claims about `RESULT`, which stands for the field."""
        return ()
