"""Finds the function that releases what a body made, and the fields that a class or a struct's release frees."""

from collections.abc import Iterable

from treebind.analysis.bodies import values as v
from treebind.analysis.bodies.catalog import Entry, View
from treebind.analysis.bodies.kinds import Form, Kind
from treebind.analysis.bodies.program import Program
from treebind.analysis.bodies.summary import UNTOLD, Made, Sight, Summary, Use
from treebind.analysis.hierarchy import functions_of
from treebind.base.once import cached_property
from treebind.contracts import facets as f
from treebind.contracts.keepers import record_in
from treebind.contracts.scene import Scene
from treebind.front.parse.syntax import FunctionSyntax
from treebind.model.declarations import Function, Record
from treebind.model.queries import builtin_name, class_in, identity, pointee
from treebind.model.types import Type, unqualified


class Releases:
    def __init__(self, scene: Scene, program: Program) -> None:
        self._scene, self._program = scene, program
        self._enders: dict[str, list[tuple[Function, Summary]]] = {}
        self._freed: dict[tuple[Entry, View], list[tuple[v.Via, Sight]]] = {}

    @cached_property
    def _by_target(self) -> dict[str, list[Function]]:
        """The functions that take one pointer and give back no other, by what it points to."""
        found: dict[str, list[Function]] = {}
        for each in self._scene.model.declarations:
            if not isinstance(each, Function) or len(each.parameters) != 1 or each.template:
                continue
            if builtin_name(each.result) and (target := pointee(each.parameters[0].type)):
                found.setdefault(_key(target), []).append(each)
        return found

    def _ending(self, key: str) -> list[tuple[Function, Summary]]:
        if key not in self._enders:
            self._enders[key] = [
                (function, summary)
                for function in self._by_target.get(key, ())
                if (declared := self._program.declaration(function))
                for _, summary in self._program.bodies(declared)[:1]
                if any(effect.use is Use.DESTROYS and effect.root == 0 for effect in summary.effects)
            ]
        return self._enders[key]

    def owner(self, made: list[Made], pointer: Type) -> f.Owned | None:
        target = pointee(pointer)
        # A struct's own release function is found by its type, so only plain memory needs its allocator's.
        is_plain = target is not None and class_in(pointer) is None
        new = (each for each in made if not each.counter)
        releases = {self._program.release_of(each) if is_plain else each.release.partition(UNTOLD)[0] for each in new}
        counters = {each.counter for each in made if each.counter}
        if target is None or len(counters) > 1:
            return None
        record, enders = record_in(self._scene, target) if not pointee(target) else None, []
        if record or (pointee(target) and all(each.owns_items for each in made)):
            enders = self._ending(_key(target))
        counting = [each for each in enders if counts_down(each[1], 0, *counters)]
        if counters or counting:
            return f.Owned(_plainest(counting), is_reference=not releases) if counting else None
        can_delete = bool(record and record.complete) and all(
            each.access == "public" and not each.deleted
            for each in (functions_of(record, "destructor") if record else ())
        )
        if releases == {"delete"} and (can_delete or not record):
            return f.Owned("delete")
        # What frees only the block itself would leave a struct's parts, or a list's items, behind.
        if fitting := [each for each in enders if releases <= {"", *_releases_used(each[1])}]:
            return f.Owned(_plainest(fitting))
        return f.Owned(releases.pop() if len(releases) == 1 and releases != {"delete"} else "")

    def freeing(self, field: v.Field, entry: Entry, holders: Iterable[str] = ()) -> Sight | None:
        """Where what this field points to is freed: by the field's own class, or by one of those that hold that."""
        for name in dict.fromkeys(filter(None, (field.owner, *holders)) if field.owner else ()):
            record = entry.view.class_of(Kind(Form.CLASS, name))
            for via, sight in self._freed_by(record, entry.view) if record else ():
                if via.last == field or (name == field.owner and via.last == v.Field("", field.name)):
                    return sight
        return None

    @cached_property
    def heirs(self) -> dict[str, list[str]]:
        """The classes that derive from each, and have a destructor of their own."""
        found: dict[str, list[str]] = {}
        for each in self._scene.model.declarations:
            if isinstance(each, Record) and each.bases and not each.template and functions_of(each, "destructor"):
                for _, parent in self._scene.hierarchy.ancestors(each):
                    found.setdefault(parent.name, []).append(each.name)
        return found

    def _freed_by(self, record: Entry, view: View) -> list[tuple[v.Via, Sight]]:
        """What its end frees, and what its methods delete."""
        if (record, view) not in self._freed:
            members = (each for parent in record.lineage for group in parent.members.values() for each in group)
            methods = (each for each in members if isinstance(each.syntax, FunctionSyntax))
            bodies = [body for each in methods for body in view.catalog.definitions(each, view) if _may_free(body)]
            endings = [(self._program.summary(body), v.RECEIVER) for body in bodies]
            self._freed[record, view] = [
                (effect.detail[0], sight)
                for summary, root in (*endings, *((summary, 0) for _, summary in self._ending(record.name)))
                for effect, sight in (summary.effects.items() if summary else ())
                if effect.use is Use.FREES_INNER and effect.root == root and isinstance(effect.detail, tuple)
            ]
        return self._freed[record, view]


def _may_free(method: Entry) -> bool:
    body = method.function.body
    return method.syntax.name.startswith("~") or (body is not None and "delete" in body.words)


def counts_down(summary: Summary, root: int, counter: str = "") -> bool:
    counted = (each.detail for each in summary.effects if each.use is Use.COUNTS_DOWN and each.root == root)
    return any(name and counter in ("", name) for name in counted)


def _releases_used(summary: Summary) -> set[object]:
    return {effect.detail for effect in summary.effects if effect.use is Use.DESTROYS and effect.root == 0}


def _plainest(enders: list[tuple[Function, Summary]]) -> str:
    """The one that frees the parts too, and does least besides."""

    def rank(pair: tuple[Function, Summary]) -> tuple[bool, bool, bool, int, str]:
        function, summary = pair
        frees_parts = any(effect.use is Use.FREES_INNER for effect in summary.effects)
        is_certain = v.Certainty(v.ENDED, 0) in summary.certain
        return bool(function.deprecated), not frees_parts, not is_certain, len(function.name), function.name

    return min(enders, key=rank)[0].name


def _key(target: Type) -> str:
    return identity(unqualified(target))
