"""Does to a call's arguments what the callee's summary, or its row in the library's table, says."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from treebind.analysis.bodies import sums
from treebind.analysis.bodies import values as v
from treebind.analysis.bodies.catalog import Entry
from treebind.analysis.bodies.kinds import CHARACTER, VOID_KIND, Form, pointer_to
from treebind.analysis.bodies.library import Behaviour
from treebind.analysis.bodies.memory import BURIED, NO_FIELD, Memory, may_hold_pointers
from treebind.analysis.bodies.summary import Effect, Keeping, Loss, Made, Reach, Results, Summary, Use
from treebind.analysis.bodies.sums import Sum, Symbol
from treebind.analysis.bodies.values import FIRST_SITE, FIRST_SLOT, ITEM, At, Atoms, Field, Value, Via, pointers
from treebind.base.patterns import regex
from treebind.base.structs import replace

_ROLE = regex(r"([a-z-]+)(?:([:#<=])([\w*]*))?(\??)")
_BEHIND = Via(ITEM, NO_FIELD, is_deep=True)


class Application:
    """One call of a function that has a summary. `actual` has what each parameter, or its reference, is given."""

    def __init__(self, memory: Memory, callee: Entry, actual: Mapping[int, Value], key: object) -> None:
        self._memory, self._callee, self._actual, self._key = memory, callee, actual, key

    def apply(self, summary: Summary) -> Atoms:
        memory = self._memory
        # What is loaded from the arguments is what they held before the call.
        result = self._results(summary.result, summary, None)
        gives = {root: self._results(given, summary, root) for root, given in summary.gives.items()}
        for effect, sight in summary.effects.items():
            if effect.root in self._actual:
                memory.cause = sight
                self._effect(effect, self._actual[effect.root].atoms, summary)
        memory.cause = None
        for root, given in gives.items():
            places = self._atoms(root)
            memory.store(places, given, len(places) == 1 and v.Certainty(v.WRITTEN, root) in summary.certain)
        for fact in summary.certain:
            self._certainty(fact, self._atoms(fact.root))
        if not summary.returns:
            memory.state = v.dead()
        return result

    def _atoms(self, root: int) -> Atoms:
        return self._actual[root].atoms if root in self._actual else v.ANYWHERE

    def _effect(self, effect: Effect, atoms: Atoms, summary: Summary) -> None:
        memory, use, detail = self._memory, effect.use, effect.detail
        if use in (Use.READS, Use.REREADS):
            is_first_only = self._reaches_one(effect.root, summary)
            memory.touch(atoms if is_first_only else v.shifted(atoms, None), use)
            if effect.root >= 0 and self._callee.parameters[effect.root].target.size == sums.ONE:
                _copy_bytes(memory, self._actual[effect.root])
        elif use is Use.WRITES:
            memory.touch(atoms, use)
            if not summary.gives.get(effect.root):
                memory.overwrite(atoms)
        elif isinstance(detail, Reach):
            size = sums.substituted(detail.size, self._meaning)
            if size == sums.ZERO:
                memory.reach_object(Value(atoms, self._actual[effect.root].kind.target, True))
                return
            counts = (v.as_number(self._atoms(each)) for each in detail.positive)
            same = {
                each for n in counts if n.value for each in sums.parameters_in(n.value) if n.value == sums.symbol(each)
            }
            memory.reach(atoms, size, frozenset(same))
        elif use is Use.NEEDS:
            memory.need(atoms)
        elif use is Use.ESCAPES:
            memory.escape(atoms, needs=False)
        elif use is Use.BLURS:
            memory.blur(frozenset(replace(at, is_checked=True) for at in pointers(atoms)))
            memory.overwrite(atoms)
        elif use in (Use.DESTROYS, Use.ADOPTS):
            memory.end(atoms, use, str(detail), "", v.Certainty(v.ENDED, effect.root) in summary.certain)
            if effect.root >= 0 and use is Use.DESTROYS:
                memory.lose_target(atoms, self._callee.parameters[effect.root].target)
        elif isinstance(detail, Loss):
            memory.lose(atoms, detail.way, [detail.name])
        elif use is Use.KEEPS_INNER and isinstance(detail, tuple):
            self._keep_inner(At(effect.root, via=detail[0]), detail[1].keeper)
        elif isinstance(detail, Keeping):
            self._keep(detail.keeper, atoms, v.Certainty(v.STORED, effect.root, detail.keeper.field) in summary.certain)
        elif use in (Use.COUNTS_UP, Use.COUNTS_DOWN):
            memory.count(atoms, use, detail)
        elif use is Use.SWITCHES:
            note_switch(memory, atoms)
        elif isinstance(detail, Via | tuple):
            self._inner_effect(effect, atoms)
        else:
            memory.note_each(use, atoms)

    def _reaches_one(self, root: int, summary: Summary) -> bool:
        sizes = (sums.ZERO, self._actual[root].kind.target.size or sums.ZERO)
        own = (effect for effect in summary.effects if effect.root == root)
        return all(e.detail.size in sizes if isinstance(e.detail, Reach) else e.use is not Use.SCANS for e in own)

    def _keep(self, keeper: At, atoms: Atoms, is_certain: bool) -> None:
        places = self._translated(keeper)
        if keeper.via:
            # The place may be behind any of the objects on the way.
            behind = (
                at for at in self._memory.reachable(self._atoms(keeper.root)) if FIRST_SITE <= at.root < FIRST_SLOT
            )
            places = frozenset(at for at in pointers(places) if at.root < FIRST_SITE) | {
                At(at.root, None, via=_BEHIND) for at in behind
            }
        is_own_field = all(at.root < FIRST_SLOT for at in pointers(places))
        self._memory.store(places, atoms, is_certain and is_own_field and len(places) == 1)

    def _keep_inner(self, inner: At, keeper: At) -> None:
        """They escape as well, so only who keeps them is left to note."""
        given = [at for at in pointers(self._translated(inner)) if at.is_from_caller]
        for place in pointers(self._translated(keeper)):
            if place.is_from_caller:
                self._memory.keep(replace(place, is_checked=False, offset=None), given)
            elif place.root in self._memory.sites:
                self._memory.store(frozenset({place}), frozenset(given))

    def _inner_effect(self, effect: Effect, atoms: Atoms) -> None:
        memory = self._memory
        via, release = effect.detail if isinstance(effect.detail, tuple) else (effect.detail, "")
        assert isinstance(via, Via)
        inner = self._translated(At(effect.root, via=via))
        nearest = self._translated(At(effect.root, via=replace(via, is_deep=False))) if via.is_deep else v.NOTHING
        if effect.use is Use.USES_INNER:
            memory.blur(inner | nearest)
        elif effect.use is Use.FREES_INNER and not via.is_deep:
            memory.end(inner, Use.DESTROYS, release, "", is_certain=False)
        else:
            for at in pointers(inner | memory.held(nearest)):
                if not (at.is_from_caller and at.via) or effect.use is Use.SHARES_INNER:
                    is_within = effect.use is Use.MOVES_INNER and all(
                        each.root < FIRST_SLOT for each in pointers(atoms)
                    )
                    memory.blur(frozenset({at})) if is_within else memory.escape({at}, needs=False)
                else:
                    memory.note(effect.use, at.root, (at.via, release) if effect.use is Use.FREES_INNER else at.via)

    def _certainty(self, fact: v.Certainty, atoms: Atoms) -> None:
        if fact.what in (v.NOT_NULL, v.WRITTEN, v.ENDED):
            self._memory.learn_of(fact.what, atoms)

    def _meaning(self, symbol: Symbol) -> Sum | None:
        if isinstance(symbol, str):
            for position, kind in enumerate(self._callee.parameters if symbol in self._callee.placeholders else ()):
                if kind.target.name == symbol and position in self._actual:
                    return self._actual[position].kind.target.size
            return None if symbol in self._callee.placeholders else sums.symbol(symbol)
        atoms = self._atoms(symbol)
        if self._callee.parameters[symbol].target.form is not Form.NUMBER:
            return v.as_number(atoms).value
        at = v.sole_pointer(atoms)
        if at and at.root >= FIRST_SLOT:
            return v.as_number(self._memory.held(atoms)).value
        return sums.symbol(at.root) if at and at.is_argument and at.is_start and at.root >= 0 else None

    def _translated(self, at: At) -> Atoms:
        """A pointer of the callee's, in the caller's terms."""
        if not at.is_from_caller:
            return frozenset({at})
        atoms = self._atoms(at.root)
        if via := at.via:
            first = via.last if not via.is_deep and via.last.name == via.first else Field("", via.first)
            atoms = self._memory.held(atoms if via.first == ITEM else _at_field(atoms, first), via.is_pimpl)
            if via.is_deep:
                atoms = self._memory.held(atoms if via.last.name == ITEM else _at_field(atoms, via.last))
        offset = sums.substituted(at.offset, self._meaning)
        return v.shifted(_at_field(atoms, at.field) if at.field else atoms, offset)

    def _results(self, results: Results, summary: Summary, outlet: int | None) -> Atoms:
        found = v.NOTHING
        for each in sorted(results, key=lambda each: (each.release, each.counter) if isinstance(each, Made) else ()):
            found = v.united(
                found, self._translated(each) if isinstance(each, At) else self._made(each, summary, outlet)
            )
        return found

    def _made(self, made: Made, summary: Summary, outlet: int | None) -> Atoms:
        memory = self._memory
        memory.cause = summary.made_at
        atoms = memory.make((self._key, outlet, made.release, made.counter), made.release, counter=made.counter)
        memory.cause = None
        (start,) = pointers(atoms)
        site = memory.sites[start.root]
        site.ends_in_null |= made.ends_in_null
        if made.owns_items:
            memory.store(v.shifted(atoms, None), memory.make((self._key, outlet, ITEM), made.release))
        for key, held in made.holds:
            place = replace(start, via=_BEHIND) if key == BURIED else replace(start, field=Field("", key))
            if key == BURIED and held.via:
                sources = (memory.sites.get(at.root) for at in pointers(self._atoms(held.root)))
                site.ends_in_null |= any(source and source.ends_in_null for source in sources)
            memory.store(frozenset({place}), self._translated(held))
        return atoms


def _at_field(atoms: Atoms, field: Field) -> Atoms:
    return frozenset(replace(at, field=field, offset=sums.ZERO) for at in pointers(atoms))


def note_switch(memory: Memory, atoms: Atoms) -> None:
    number = v.as_number(atoms)
    for position in sums.parameters_in(number.value) if number.is_exact and number.value else ():
        memory.note(Use.SWITCHES, position)


def _copy_bytes(memory: Memory, source: Value) -> None:
    """Pointers that are read as bytes may turn up anywhere."""
    if may_hold_pointers(source.kind.target):
        memory.escape(memory.held(source.atoms), needs=False)


def apply_behaviour(memory: Memory, name: str, behaviour: Behaviour, arguments: Sequence[Value], key: object) -> Value:
    roles = [*behaviour.arguments, *[behaviour.rest or "escape"] * len(arguments)]
    # Reading comes first, as it does in `memmove(p, p + 1, n)`.
    for role, argument in sorted(zip(roles, arguments, strict=False), key=lambda pair: pair[0].startswith("write")):
        if role != "-" and pointers(argument.atoms):
            _apply_role(memory, name, role, argument, arguments, key)
    result, _, release = behaviour.result.partition("=")
    if result in ("new", "moved"):
        atoms = memory.make(key, release or "free", f"allocated by {name}")
        for at in pointers(arguments[0].atoms) if result == "moved" and arguments else ():
            if at.root in memory.sites:
                memory.store(v.shifted(atoms, None), memory.held(frozenset({at})))
        return Value(atoms, pointer_to(VOID_KIND))
    if result == "never":
        memory.state = v.dead()
    if result[:1].isdigit() and int(result[0]) < len(arguments):
        same = arguments[int(result[0])]
        return Value(v.shifted(same.atoms, None) | v.ONLY_NULL, same.kind) if result.endswith("+") else same
    return Value(frozenset({At(v.STATIC)}), pointer_to(CHARACTER)) if result == "static" else v.NUMBER_VALUE


def _apply_role(memory: Memory, name: str, role: str, argument: Value, arguments: Sequence[Value], key: object) -> None:
    match = _ROLE.fullmatch(role)
    assert match is not None
    action, sign, operand, may_be_null = match.groups()
    atoms = argument.atoms
    if action == "escape" or (argument.kind.is_object and action != "read"):
        return memory.escape(atoms)
    if action == "parse":
        action, sign, operand = "write", ":" if argument.kind.target.size == sums.ONE else None, ""
    size = _size(sign, operand, argument, arguments)
    if not may_be_null:
        memory.need(atoms) if sign in (":", "#", "<") and not sums.as_constant(size) else memory.follow(atoms)
    elif not sign or sign == "=":
        memory.note_each(Use.TESTS, atoms)
    else:
        memory.need(atoms)
    if action == "text":
        memory.touch(v.shifted(atoms, None), Use.READS)
        memory.note_each(Use.SCANS, atoms)
    elif action == "free":
        memory.end(atoms, Use.DESTROYS, operand or "free", f"given to {name}")
        memory.lose_target(atoms, argument.kind.target)
    elif action == "use":
        memory.note_each(Use.BLURS, atoms)
    elif action in ("new", "into"):
        given = (
            v.shifted(arguments[int(operand)].atoms, None)
            if operand
            else memory.make(key, "free", f"allocated by {name}")
        )
        memory.assign(Value(atoms, pointer_to(CHARACTER), True), given)
    else:
        _transfer(memory, action, argument, size)
        step = v.as_number(arguments[1].atoms).value if action == "add" and len(arguments) > 1 else None
        if action == "down" or sums.as_constant(step) in (1, -1):
            memory.count(atoms, Use.COUNTS_UP if step == sums.ONE else Use.COUNTS_DOWN)
    return None


def _transfer(memory: Memory, action: str, argument: Value, size: Sum | None) -> None:
    atoms = argument.atoms
    memory.reach(atoms, size)
    if action not in ("write", "copy"):
        memory.touch(atoms if size == argument.kind.target.size else v.shifted(atoms, None), Use.READS)
        if action == "read":
            _copy_bytes(memory, argument)
    if action != "read":
        memory.touch(atoms, Use.WRITES)
        memory.overwrite(atoms)
        if size is not None and size == argument.kind.target.size:
            memory.learn_of(v.WRITTEN, atoms)


def _size(sign: str | None, operand: str, argument: Value, arguments: Sequence[Value]) -> Sum | None:
    item = argument.kind.target.size
    if sign is None or sign == "=":
        return item
    positions = [int(each) for each in operand.split("*") if each]
    if not positions or max(positions) >= len(arguments):
        return None
    if sign == "<":
        first, last = v.sole_pointer(arguments[0].atoms), v.sole_pointer(arguments[positions[0]].atoms)
        if not (first and last and first.is_start and first.object == last.object):
            return None
        return sums.product(sums.quotient(last.offset, arguments[0].kind.target.size), item)
    size: Sum | None = item if sign == "#" else sums.ONE
    for position in positions:
        size = sums.product(size, v.as_number(arguments[position].atoms).value)
    return size
