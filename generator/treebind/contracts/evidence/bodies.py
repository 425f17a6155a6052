"""What bodies show: inline ones, and those in the implementation files.

That something may happen needs one sighting. That it does not, or that nothing more does, is only claimed for a
pointer of which every use was understood.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING

from treebind.base.once import cached_property
from treebind.contracts import facets as f
from treebind.contracts.contract import Claim, Contract
from treebind.contracts.scene import Source
from treebind.contracts.vocabulary import has_word
from treebind.front.resolve.unit import Unit
from treebind.model.declarations import Function
from treebind.model.queries import class_in, pointee, referent, std_name, type_arguments
from treebind.model.types import Named, Type, unqualified

if TYPE_CHECKING:
    from treebind.analysis.bodies.program import Program
    from treebind.contracts.releases import Releases

_VIEWS = ("string_view", "span")


class Bodies(Source):
    @cached_property
    def _analysis(self) -> tuple[Program, Releases]:
        from treebind.analysis.bodies.program import Program
        from treebind.contracts.releases import Releases

        assert isinstance(self.scene.model, Unit)
        program = Program(self.scene.model, self.scene.diagnostics)
        return program, Releases(self.scene, program)

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        model = self.scene.model
        if not isinstance(model, Unit) or not (function.defined or model.translations or "::" in function.name):
            return
        views = [at for at, each in enumerate(function.parameters) if std_name(referent(each.type)).endswith(_VIEWS)]
        lists = [at for at, each in enumerate(function.parameters) if _lists_objects(referent(each.type))]
        has_pointers = views or lists or self.scene.pointers(function)
        may_end_itself = function.kind == "method" and not function.static and not function.const
        if not (has_pointers or (may_end_itself and (function.defined or model.translations))):
            return
        from treebind.contracts.sightings import Sightings, may_end_receiver

        program, releases = self._analysis
        declared = program.declaration(function)
        if declared is None or not (has_pointers or may_end_receiver(declared)):
            return
        each_body = [
            list(Sightings(self.scene, releases, function, entry, summary).claims(views, lists))
            for entry, summary in program.bodies(declared)
        ]
        for claim in reduce(_agreed, each_body) if each_body else ():
            # Callers delete what every override of `clone` returns.
            is_clone = isinstance(claim.value, f.Owned) and has_word(function.simple_name, "copying")
            if is_clone or not declared.is_virtual:
                yield claim
            elif (value := _despite_overriders(claim.value)) is not None:
                yield Claim(claim.subject, value, claim.evidence)


def _lists_objects(type_: Type) -> bool:
    """Whether it is a standard container with raw pointers to objects in it."""
    plain = unqualified(type_)
    if not isinstance(plain, Named) or not std_name(plain):
        return False
    return any((pointee(each) and class_in(each)) or _lists_objects(each) for each in type_arguments(plain))


def _agreed(claims: list[Claim], others: list[Claim]) -> list[Claim]:
    said = {(claim.subject, claim.value) for claim in others}
    return [claim for claim in claims if (claim.subject, claim.value) in said]


def _despite_overriders(value: f.Value) -> f.Value | None:
    """A virtual's own body shows what may happen, and never that nothing else does."""
    match value:
        case f.Fate(kind) if value.is_given_up:
            return f.Fate(kind, is_certain=False)
        case f.Kept(int(by)):
            return f.Kept(by)
        case f.Loses() | f.Many(is_unbounded=True):
            return value
        case f.Items() | f.Many():
            return f.Many()
    return value if value is f.Direction.BOTH else None
