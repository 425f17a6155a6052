"""Reads the facets of a contract off the summary of one body."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from typing import get_args

from treebind.analysis.bodies import sums
from treebind.analysis.bodies import values as v
from treebind.analysis.bodies.catalog import Entry
from treebind.analysis.bodies.extents import items_reached
from treebind.analysis.bodies.summary import (
    DESTRUCTOR_CALL,
    TEMPORARY,
    Keeping,
    Loss,
    Made,
    Reach,
    Results,
    Sight,
    Summary,
    Use,
    Way,
)
from treebind.contracts import facets as f
from treebind.contracts.contract import Claim, Evidence, Strength
from treebind.contracts.pointers import Indirection, is_byte
from treebind.contracts.releases import Releases, counts_down
from treebind.contracts.scene import Scene
from treebind.contracts.vocabulary import is_range
from treebind.model.declarations import Function
from treebind.model.queries import INTEGERS, builtin_name, class_in, pointee, referent

_Seen = Iterator[tuple[f.Value, Sight | None, str]]
_OUT_OF_SIGHT = (Use.ESCAPES, Use.BLURS, Use.KEEPS, Use.ADOPTS)
_SHOWS_AN_END = frozenset({"delete", "this", "=", "("})


def may_end_receiver(declared: Entry) -> bool:
    """A quick look that spares methods that call, assign and delete nothing from being parsed."""
    bodies = (each.function.body for each in declared.view.catalog.definitions(declared, declared.view))
    return any(body and not _SHOWS_AN_END.isdisjoint(body.words) for body in bodies)


class Sightings:
    def __init__(self, scene: Scene, releases: Releases, function: Function, entry: Entry, summary: Summary) -> None:
        self._function, self._entry, self._summary, self._releases = function, entry, summary, releases
        self._pointers = scene.pointers(function)
        self._uses: dict[tuple[int, Use], dict[object, Sight]] = {}
        for effect, sight in summary.effects.items():
            self._uses.setdefault((effect.root, effect.use), {})[effect.detail] = sight
        self._outcomes = [*summary.result, *(each for given in summary.gives.values() for each in given)]

    def claims(self, views: list[int], lists: list[int]) -> Iterator[Claim]:
        """`lists` are the parameters that are containers of pointers to objects."""
        if not self._summary.returns:
            return
        seen = [(index, self._keeping(index, None)) for index in views]
        seen += [(index, self._fate_of_items(index)) for index in lists]
        for index, pointer in self._pointers.items():
            if index == f.RESULT:
                seen.append((index, self._outcome(self._summary.result, pointer)))
            else:
                facets = (self._direction, self._extent, self._null, self._fate, self._given)
                seen += [(index, facet(pointer)) for facet in facets] + [(index, self._keeping(index, pointer))]
        if self._function.kind == "method" and not self._function.static:
            seen += [(f.RECEIVER, self._end_of_receiver()), (f.RECEIVER, self._losses(v.RECEIVER))]
            seen += [(at, self._losses(at)) for at, each in self._pointers.items() if at >= 0 and each.kind == "object"]
        for subject, values in seen:
            for value, sight, why in values:
                place = sight.place if sight else self._entry.location
                yield Claim(subject, value, Evidence(Strength.BODY, (sight and sight.why) or why, place))

    def _details(self, root: int, use: Use) -> dict[object, Sight]:
        return self._uses.get((root, use), {})

    def _first(self, root: int, *uses: Use) -> Sight | None:
        for use in uses:
            if details := self._uses.get((root, use)):
                return next(iter(details.values()))
        return None

    def _is_certain(self, what: str, root: int, detail: object = None) -> bool:
        return v.Certainty(what, root, detail) in self._summary.certain

    def _is_in_result(self, root: int) -> bool:
        made = (each for each in self._outcomes if isinstance(each, Made))
        return any(at.root == root and not at.via for each in made for _, at in each.holds)

    def _is_all_seen(self, root: int) -> bool:
        return not self._first(root, *_OUT_OF_SIGHT) and not self._is_in_result(root)

    def _direction(self, pointer: Indirection) -> _Seen:
        index = pointer.subject
        read, written = self._first(index, Use.READS), self._first(index, Use.WRITES)
        if pointer.is_const or pointer.is_instance or pointer.kind == "function":
            return
        if read and written and pointer.kind != "pointer":
            yield f.Direction.BOTH, read, "read before it is written"
        elif not self._is_all_seen(index) or self._first(index, Use.REREADS, Use.DESTROYS):
            return
        elif read and not written and not any(each == v.At(index) for each in self._outcomes):
            yield f.Direction.IN, read, "only read"
        elif written and not read:
            # What is written on some paths only keeps its value on the others, unless a result tells them apart.
            is_array = any(isinstance(each, Reach) and each.size is None for each in self._details(index, Use.REACHES))
            is_array |= self._count(pointer) != sums.ONE
            if is_array or self._is_certain(v.WRITTEN, index) or builtin_name(self._function.result) != "void":
                yield f.Direction.OUT, written, "written and never read"

    def _count(self, pointer: Indirection) -> sums.Sum | None:
        reaches = (each for each in self._details(pointer.subject, Use.REACHES) if isinstance(each, Reach))
        return items_reached(reaches, self._entry.parameters[pointer.subject].target)

    def _extent(self, pointer: Indirection) -> _Seen:
        index = pointer.subject
        reaches, scan = self._details(index, Use.REACHES), self._first(index, Use.SCANS)
        if pointer.is_reference or pointer.kind in ("handle", "function") or not (reaches or scan):
            return
        count, sight = self._count(pointer), [*reaches.values(), scan][-2 if reaches else -1]
        is_measured = any(isinstance(each, Reach) and each.size and sums.parameters_in(each.size) for each in reaches)
        if scan and not is_measured and pointer.kind == "pointer" and not self._first(index, Use.WRITES):
            yield f.Terminated(), scan, "read up to a null pointer"
        elif pointer.is_text and (scan or not is_measured or count is None):
            # Text that may come with its length or its end is scanned only when it does not.
            others = self._function.parameters
            if scan and not any(builtin_name(p.type) in INTEGERS or is_range(pointer.name, p.name) for p in others):
                yield f.Terminated(), scan, "read up to a zero"
        elif pointer.has_declared_length or (count == sums.ONE and not scan):
            is_plain = pointer.kind != "character" and not is_byte(pointer.target) and not pointer.has_declared_length
            if is_plain and self._is_all_seen(index):
                yield f.One(), sight, "only its first item is used"
        elif count is not None and not scan and self._is_all_seen(index) and (extent := self._as_items(count)):
            yield extent, sight, "indexed that far"
        elif not pointer.is_text and (pointer.kind != "object" or self._is_indexed(index)):
            beyond = None if scan else self._beyond_any_length(pointer)
            why = "it is indexed further than any one length explains" if beyond else "indexed"
            yield f.Many(least=self._least(pointer), is_unbounded=bool(beyond)), beyond or sight, why

    def _beyond_any_length(self, pointer: Indirection) -> Sight | None:
        item = self._entry.parameters[pointer.subject].target
        for reach, sight in self._details(pointer.subject, Use.REACHES).items():
            count = items_reached([reach], item) if isinstance(reach, Reach) else None
            lengths = sums.parameters_in(count) if count else set()
            if count and lengths and not any(sums.covers(sums.symbol(each), count) for each in lengths):
                extent = self._as_items(count)
                if extent and extent.stride is None:
                    return sight
        return self._first(pointer.subject, Use.RUNS_ON)

    def _least(self, pointer: Indirection) -> f.Items | None:
        """A count stays in a launcher's signature, so it can be checked against the accesses that are understood."""
        if "global" not in self._function.cuda and not self._first(pointer.subject, Use.LAUNCHES):
            return None
        item = self._entry.parameters[pointer.subject].target
        reaches = (each for each in self._details(pointer.subject, Use.REACHES) if isinstance(each, Reach))
        counts = [count for each in reaches if (count := items_reached([each], item)) and sums.parameters_in(count)]
        largest = max(counts, key=lambda count: max(len(term) for term, _ in count), default=None)
        return self._as_items(largest) if largest else None

    def _is_indexed(self, index: int) -> bool:
        """Bytes past a struct's start are more likely a tail of its own than its neighbours."""
        item = self._entry.parameters[index].target
        sizes = (each.size for each in self._details(index, Use.REACHES) if isinstance(each, Reach))
        counts = (sums.quotient(size, item.size) for size in sizes)
        return bool(self._first(index, Use.INDEXES)) or any(each not in (None, sums.ZERO, sums.ONE) for each in counts)

    def _as_items(self, count: sums.Sum) -> f.Items | None:
        types = (referent(self._function.parameters[each].type) for each in sums.parameters_in(count))
        if not all(builtin_name(pointee(each) or each) in INTEGERS for each in types):
            return None
        for number in sums.parameters_in(count):
            for stride in sums.parameters_in(count) - {number}:
                last = sums.product(sums.total(sums.symbol(number), sums.ONE, -1), sums.symbol(stride))
                if count == sums.total(last, sums.ONE):
                    return f.Items(f.ValueOf(number), f.ValueOf(stride))
        terms = sorted(count, key=lambda pair: (pair[1] < 0, -len(pair[0]), pair[0]))
        size = _product(*terms[0])
        for term, factor in terms[1:]:
            size = f.Arithmetic(size, "+" if factor > 0 else "-", _product(term, factor))
        return f.Items(size)

    def _null(self, pointer: Indirection) -> _Seen:
        index = pointer.subject
        need, test = self._first(index, Use.NEEDS), self._first(index, Use.TESTS)
        if pointer.is_reference:
            return
        if self._is_certain(v.NOT_NULL, index):
            yield f.Null.FORBIDDEN, need, "always followed"
        elif test and not need and not self._is_used_where_kept(index):
            yield f.Null.ALLOWED, test, "tested before each use"

    def _keepings(self, root: int) -> list[tuple[Keeping, Sight]]:
        return [(each, sight) for each, sight in self._details(root, Use.KEEPS).items() if isinstance(each, Keeping)]

    def _is_used_where_kept(self, root: int) -> bool:
        return any(
            self._is_field_used(keeping, Use.USES_INNER, Use.SHARES_INNER) for keeping, _ in self._keepings(root)
        )

    def _is_field_used(self, keeping: Keeping, *uses: Use) -> bool:
        vias = (each for use in uses for each in self._details(keeping.keeper.root, use) if isinstance(each, v.Via))
        return keeping.field is not None and any(keeping.field.name in (via.first, via.last.name) for via in vias)

    def _fate(self, pointer: Indirection) -> _Seen:
        index = pointer.subject
        if pointer.is_reference and not pointer.is_instance and not pointer.inner:
            return
        destroyed, adopted = self._first(index, Use.DESTROYS), self._first(index, Use.ADOPTS)
        is_certain = self._is_certain(v.ENDED, index)
        if adopted:
            yield f.Fate("consumed", is_certain), adopted, "given to an owner"
        elif not (self._first(index, Use.COUNTS_UP) or self._is_recycled(index)) and (
            kept := self._kept_by_an_owner(index)
        ):
            yield f.Fate("consumed", is_certain=False), kept, "stored in a field that its owner frees"
        elif destroyed and (is_certain or pointer.is_instance or not pointer.is_const):
            is_moved = self._first(index, Use.KEEPS) is not None and not self._is_recycled(index)
            is_certain |= counts_down(self._summary, index) and not self._first(index, Use.COUNTS_UP)
            yield f.Fate("consumed" if is_moved else "destroyed", is_certain), destroyed, "freed"
        elif pointer.kind == "pointer" and self._count(pointer) != sums.ONE and (freed := self._freed_item(index)):
            yield f.Fate("destroyed", is_certain=False), freed, "its items are freed"
        elif pointer.kind == "pointer" and (freed := self._released_through(pointer)):
            yield f.Fate("destroyed", is_certain=False), freed, "what it points to is freed"
            if self._summary.gives.get(index, frozenset()) - {v.NULL}:
                yield f.Direction.BOTH, freed, "it is given another"
        elif pointer.kind == "pointer" and pointer.inner and class_in(pointer.inner) and not pointer.is_reference:
            yield from self._fate_of_items(index) if not self._first(index, Use.WRITES) else ()
        elif pointer.kind == "object" and self._first(index, Use.READS) and self._is_all_seen(index):
            is_changed = self._first(index, Use.WRITES, Use.FREES_INNER, Use.SHARES_INNER, Use.DESTROYS)
            if not is_changed:
                yield f.STAYS, None, "only read"

    def _is_recycled(self, root: int) -> bool:
        """Once its destructor has run, what is stored is only its memory, as in a pool's list of free blocks."""
        return any(sight.why == DESTRUCTOR_CALL for sight in self._details(root, Use.DESTROYS).values())

    def _freed_item(self, root: int) -> Sight | None:
        """An output's items are the function's own."""
        return None if self._first(root, Use.WRITES) else self._freed_inner(root)

    def _freed_inner(self, root: int) -> Sight | None:
        freed = self._details(root, Use.FREES_INNER)
        return next((sight for each, sight in freed.items() if isinstance(each, tuple) and not each[0].is_deep), None)

    def _released_through(self, pointer: Indirection) -> Sight | None:
        """`close(T** p)` frees the object that the caller's variable pointed to."""
        index, inner = pointer.subject, pointer.inner
        is_one_object = inner and class_in(inner) and not pointee(inner) and self._count(pointer) == sums.ONE
        # An output that is filled in on some paths and freed on failure reads like that too.
        is_cleared = self._summary.gives.get(index, frozenset()) <= {v.NULL} or self._is_certain(v.WRITTEN, index)
        is_output = any(at.root == index for at in self._outcomes if isinstance(at, v.At))
        return self._freed_inner(index) if is_one_object and is_cleared and not is_output else None

    def _fate_of_items(self, root: int) -> _Seen:
        if freed := self._freed_inner(root):
            yield f.Fate("consumed", is_certain=False), freed, "its items are freed, or given to an owner"
        keepings = self._details(root, Use.KEEPS_INNER).items()
        kept = next(
            (sight for each, sight in keepings if isinstance(each, tuple) and self._is_freed(each[1], sight)), None
        )
        if kept := kept or self._freed_with_result(lambda at: at.root == root and bool(at.via and not at.via.is_deep)):
            yield f.Fate("consumed", is_certain=False), kept, "its items are stored where their owner frees them"

    def _losses(self, root: int) -> _Seen:
        """A call that destroys its argument is known to leave that one's neighbours."""
        losses = {each: sight for each, sight in self._details(root, Use.LOSES).items() if isinstance(each, Loss)}
        is_told = any(self._first(at, Use.DESTROYS) for at in (*self._pointers, v.RECEIVER))
        if losses and not is_told:
            ways = {way: tuple(sorted(each.name for each in losses if each.way == way)) for way in get_args(Way)}
            yield f.Loses(**ways), next(iter(losses.values())), "seen in its body"

    def _is_freed(self, keeping: Keeping, sight: Sight) -> bool:
        """Whether its own class, one that leads there, or a derived one frees what is in that place."""
        root, via = keeping.keeper.root, keeping.keeper.via
        outermost = self._entry.inner_scope if root == v.RECEIVER else ""
        outermost = self._entry.parameters[root].target.name if root >= 0 else outermost
        holders = (outermost, via.last.owner if via else "", *self._releases.heirs.get(outermost, ()))
        return keeping.field is not None and self._releases.freeing(keeping.field, sight.entry, holders) is not None

    def _kept_by_an_owner(self, root: int) -> Sight | None:
        for keeping, sight in self._keepings(root):
            if self._is_freed(keeping, sight):
                return sight
        return self._freed_with_result(lambda at: at == v.At(root))

    def _freed_with_result(self, is_meant: Callable[[v.At], bool]) -> Sight | None:
        owner = self._entry.kind.target.name or self._entry.kind.name
        held = (pair for each in self._summary.result if isinstance(each, Made) for pair in each.holds)
        is_freed = any(is_meant(at) and self._releases.freeing(v.Field(owner, key), self._entry) for key, at in held)
        return Sight(self._entry, self._entry.syntax.row) if is_freed else None

    def _end_of_receiver(self) -> _Seen:
        if sight := self._first(v.RECEIVER, Use.DESTROYS):
            is_certain = self._is_certain(v.ENDED, v.RECEIVER) or counts_down(self._summary, v.RECEIVER)
            yield f.Fate("destroyed", is_certain), sight, "deleted"
        elif not self._function.parameters and (sight := self._first(v.RECEIVER, Use.EMPTIES)):
            yield f.Fate("emptied"), sight, "frees what it holds"

    def _keeping(self, index: int, pointer: Indirection | None) -> _Seen:
        if self._first(index, Use.ADOPTS) or self._is_recycled(index):
            return
        keepings = sorted(self._keepings(index), key=lambda pair: pair[0].keeper.root)
        if keepings:
            keeping, sight = keepings[0]
            by = keeping.keeper.root
            if by < 0 or ((keeper := self._pointers.get(by)) and keeper.is_instance):
                why = f"stored in {keeping.field.name}" if keeping.field and keeping.field.owner else "stored"
                yield f.Kept(by, len(keepings) == 1 and self._replaces(index, keeping)), sight, why
        elif self._is_in_result(index):
            if any(
                isinstance(each, Made) and any(at.root == index for _, at in each.holds)
                for each in self._summary.result
            ):
                yield f.Kept(f.RESULT), self._summary.made_at, "stored in the result"
        elif not self._first(index, Use.ESCAPES, Use.SHARES_INNER) and (pointer is None or pointer.kind != "handle"):
            lends = any(at.root == index for each in self._outcomes if isinstance(each, Made) for _, at in each.holds)
            if not lends and (use := self._first(index, Use.READS, Use.WRITES)):
                yield f.NOT_KEPT, Sight(use.entry, use.row), "used, and never stored"

    def _replaces(self, index: int, keeping: Keeping) -> bool:
        """Whether it always goes into the same field, whose last value goes nowhere else."""
        place = keeping.keeper
        is_own = place.via is None or (place.via.is_pimpl and not place.via.is_deep)
        is_single = place.field is not None and place.offset == sums.ZERO and place.root != v.STATIC
        is_moved = self._is_field_used(keeping, Use.MOVES_INNER, Use.SHARES_INNER)
        return is_own and is_single and not is_moved and self._is_certain(v.STORED, index, place.field)

    def _given(self, pointer: Indirection) -> _Seen:
        if sight := self._first(pointer.subject, Use.LAUNCHES):
            yield f.Memory.DEVICE, sight, "passed to a kernel"
        if pointer.kind == "pointer" and not self._first(pointer.subject, Use.ESCAPES):
            given = self._summary.gives.get(pointer.subject, frozenset())
            for value, sight, why in self._outcome(given, pointer):
                yield f.Stored(value) if isinstance(value, f.Terminated) else value, sight, why

    def _outcome(self, results: Results, pointer: Indirection) -> _Seen:
        found = results - {v.NULL}
        made = [each for each in found if isinstance(each, Made)]
        type_ = pointer.type if pointer.subject == f.RESULT else pointer.target
        if made and len(made) == len(found) and all(each.release != TEMPORARY for each in made):
            if owner := self._releases.owner(made, type_):
                yield owner, self._summary.made_at, "made here"
            if (target := pointee(type_)) and pointee(target) and any(each.ends_in_null for each in made):
                yield f.Terminated(), self._summary.made_at, "ended with a null pointer"
        elif pointer.subject == f.RESULT and found and all(map(self._is_taken_out, found)):
            if owner := self._releases.owner([Made("delete")], type_):
                yield owner, None, "taken out of an object that would delete it"
        elif found and all(isinstance(each, v.At) and self._is_lent(each) for each in found):
            lenders = {each.root for each in found if isinstance(each, v.At)}
            yield f.Borrowed(tuple(sorted(lenders))), None, "it points into what the function is given"

    def _is_taken_out(self, result: v.At | Made) -> bool:
        """From the receiver, which deletes whatever is in that place."""
        if not self._summary.takes_out or isinstance(result, Made) or result.root != v.RECEIVER or not result.via:
            return False
        if not result.is_start or self._first(v.RECEIVER, Use.MOVES_INNER, Use.SHARES_INNER, Use.FREES_INNER):
            return False
        sight = self._releases.freeing(result.via.last, self._entry, [self._entry.inner_scope])
        return sight is not None and _always_deletes(sight.entry)

    def _is_lent(self, at: v.At) -> bool:
        """A pointer that is loaded from an object that the call changes may have been taken out of it."""
        if not at.is_from_caller or self._first(at.root, Use.COUNTS_UP, Use.DESTROYS, Use.ADOPTS):
            return False
        return (
            not self._first(at.root, Use.ESCAPES)
            and (
                at.via is None
                or not self._first(at.root, Use.WRITES, Use.SHARES_INNER, Use.MOVES_INNER, Use.FREES_INNER)
            )
            and (at.via is None or self._function.const or not self._first(at.root, Use.USES_INNER))
        )


def _always_deletes(function: Entry) -> bool:
    """A condition may mean that it owns only some, and an item that deletes itself may count references."""
    words = function.function.body.words if function.function.body else ()
    pairs = set(pairwise(words))
    is_plain = pairs.isdisjoint({("delete", "["), ("delete", "this")}) and {"if", "?"}.isdisjoint(words)
    return "delete" in words and is_plain


def _product(term: sums.Term, factor: int) -> f.Size:
    sizes: list[f.Size] = [f.ValueOf(int(each)) for each in term]
    sizes += [abs(factor)] if abs(factor) != 1 or not sizes else []
    return reduce(lambda left, right: f.Arithmetic(left, "*", right), sizes)
