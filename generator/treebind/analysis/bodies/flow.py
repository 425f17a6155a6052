"""Runs a body's statements along every path, repeating loops until nothing more can change."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from treebind.analysis.bodies import code as c
from treebind.analysis.bodies import sums
from treebind.analysis.bodies import values as v
from treebind.analysis.bodies.calls import Constants, Summaries
from treebind.analysis.bodies.catalog import Entry
from treebind.analysis.bodies.conclusion import conclude
from treebind.analysis.bodies.counting import counter_of
from treebind.analysis.bodies.expressions import Expressions
from treebind.analysis.bodies.kinds import UNKNOWN_KIND, Form, Kind, pointer_to
from treebind.analysis.bodies.pacing import Pacing
from treebind.analysis.bodies.reading import UnreadableError
from treebind.analysis.bodies.summary import Summary
from treebind.analysis.bodies.taking import takes_out
from treebind.analysis.bodies.values import FIRST_SLOT, At, Number, State, Value, pointers
from treebind.base.once import cached_property
from treebind.base.patterns import regex
from treebind.base.structs import replace

_Slots = dict[int, v.Atoms]
_MOST_ROUNDS = 12
_STEPS_PER_WORD = 24
_QUOTED_COMPARISON = regex(r"\w ?[!=<>]= ?\w")


def summarise(entry: Entry, code: c.Code, constants: Constants, summaries: Summaries) -> Summary:
    return _Flow(entry, code, summaries).summary(dict(constants))


class _Flow(Expressions):
    def __init__(self, entry: Entry, code: c.Code, summaries: Summaries) -> None:
        super().__init__(entry, summaries, 2_000 + _STEPS_PER_WORD * code.size)
        self._code = code
        self._exit, self._returned = v.dead(), v.NOTHING
        self._targets: dict[str, list[State]] = {"break": [], "continue": [], "throw": [], "case": []}
        """For each way of jumping, the states that arrive at the statements that are open to it, innermost last."""
        self._labels: dict[str, State] = {}
        self._passed_labels: set[str] = set()
        self._must_repeat = False
        self._jumps = 0
        self._loops: list[c.Steps] = []
        self._guards: list[v.Atoms] = []
        """Local objects with a destructor."""

    def summary(self, constants: dict[int, int]) -> Summary:
        for position, kind in enumerate(self.entry.parameters):
            self._begin_parameter(position, kind, constants.get(position))
        start = self.state
        for _ in range(_MOST_ROUNDS):
            self.state, self._must_repeat, growth = start.copy(), False, self.growth
            self._passed_labels.clear()
            self.run(self._code.body)
            self._exit = v.joined(self._exit, self.state)
            if not self._must_repeat and not (self._labels and self.growth != growth):
                self.state = State({})
                for guard in self._guards:
                    self.drop(guard)
                summary = conclude(self, self._exit, self._returned)
                is_loaded = any(isinstance(each, At) and each.via for each in summary.result)
                return replace(summary, takes_out=is_loaded and takes_out(self._code.body))
        raise UnreadableError("it is too intricate")

    def _begin_parameter(self, position: int, kind: Kind, constant: int | None) -> None:
        atoms: v.Atoms = frozenset({At(position, is_checked=kind.form is not Form.POINTER)})
        if kind.form is Form.NUMBER:
            atoms = frozenset({Number(sums.symbol(position) if constant is None else sums.constant(constant), True)})
        elif kind.is_object:
            self.node = position
            copy = self.temporary(kind)
            self.copy_object(copy.atoms, Value(atoms, kind, True))
            atoms = copy.atoms
        self._bind(position, kind, atoms)

    def _bind(self, slot: int, kind: Kind, atoms: v.Atoms) -> None:
        is_elsewhere = kind.is_object or kind.form in (Form.REFERENCE, Form.ARRAY)
        place = v.NOTHING if is_elsewhere else frozenset({At(FIRST_SLOT + slot, is_checked=True)})
        self.variables[slot] = Value(place, kind.referent, True)
        self.state.slots[slot] = atoms

    def run(self, statement: c.Statement) -> None:
        if not self.state.is_dead or statement in self._code.labelled:
            self.row = statement.row
            _RUNNERS[type(statement)](self, statement)

    def run_block(self, block: c.Block) -> Value:
        last = block.statements[-1] if block.statements else None
        for statement in block.statements[: -1 if isinstance(last, c.Evaluate) else None]:
            self.run(statement)
        return self.value_of(last.expression) if isinstance(last, c.Evaluate) else v.NUMBER_VALUE

    def _block(self, block: c.Block) -> None:
        for statement in block.statements:
            self.run(statement)
            if self._targets["throw"]:
                self._arrive("throw", self.state.copy())

    def _evaluate(self, statement: c.Evaluate) -> None:
        if self.is_unknown_macro(statement.expression):
            raise UnreadableError("it has an unknown macro")
        escaped = self.state.escaped
        self.evaluate(statement.expression)
        if escaped and isinstance(statement.expression, c.Assign) and not self.state.is_dead:
            self._forget_lost(escaped)

    def _forget_lost(self, escaped: frozenset[int]) -> None:
        """After `drop(p); p = NULL;` that object cannot be the one that is returned."""
        self.spend(len(self.state.slots) // 16)
        in_sites = (atoms for site in self.sites.values() for atoms in site.contents.values())
        held = (*self.state.slots.values(), *self.given.values(), *in_sites)
        self.state.escaped -= escaped - {at.root for atoms in held for at in pointers(atoms)}

    def _arguments(self, nodes: list[c.Node], kind: Kind) -> list[Value]:
        if len(nodes) == 1 and isinstance(braces := nodes[0], c.Construct) and braces.kind == UNKNOWN_KIND:
            nodes = braces.arguments if kind.form is not Form.REFERENCE else nodes
        return [self.evaluate(each) for each in nodes]

    def _declare(self, statement: c.Declare) -> None:
        kind, slot = statement.kind, statement.slot
        arguments = self._arguments(statement.arguments or [], kind)
        self.node = statement
        if statement.is_static:
            self.escape_all(arguments)
            self.variables[slot] = self.static(kind)
            return
        if len(arguments) == 1 and _is_deduced(kind):
            kind = _deduced(kind, arguments[0].kind)
        if kind.form is Form.ARRAY:
            atoms = self.temporary(kind).atoms
            for argument in arguments:
                self.put(
                    Value(v.shifted(atoms, None), kind.target if kind.target.points else UNKNOWN_KIND, True), argument
                )
        elif statement.arguments is None and not kind.is_object:
            atoms = v.NOTHING
        else:
            atoms = self.initial_value(kind, arguments, statement).atoms
        if (record := self.view.class_of(kind)) and any(
            f"~{each.syntax.name}" in each.members for each in record.lineage
        ):
            self._guards.append(atoms)
        self._bind(slot, kind, atoms)

    def _initialise(self, statement: c.Initialise) -> None:
        owner = self.entry.owner
        base = next((each for each in owner.lineage if each.syntax.name == statement.name), None) if owner else None
        target = (
            replace(self.this, kind=Kind(Form.CLASS, base.name)) if base else self.member(self.this, statement.name)
        )
        self.begin(target, self._arguments(statement.arguments, target.kind), statement)

    def _if(self, statement: c.If) -> None:
        states, ends, refused = self.split(statement.condition), [], []
        starts = [State(state.slots, state.certain, state.is_dead) for state in states]
        for self.state, branch, start in zip(states, (statement.then, statement.otherwise), starts, strict=True):
            jumps, at_exit = self._jumps, self._exit
            self.run(branch)
            if _is_complaint(branch, statement):
                self._jumps, self._exit = jumps, at_exit
            ends.append(self.state)
            refused.append(self.state.is_dead and not start.is_dead and self._jumps == jumps)
        self.row = statement.row
        for side in (0, 1):
            if refused[side]:
                self.note_refusal(starts[side], starts[1 - side])
        self.state = v.joined(ends[0], ends[1])

    def _loop(self, loop: c.Loop) -> None:
        runs_once = isinstance(loop.condition, c.Constant) and loop.condition.value == 0 and not loop.tests_first
        before = dict(self.state.slots)
        if not runs_once:
            self._forget(loop.changes)
            self.loop_depth += 1
        self._loops.append(loop.changes)
        in_last_round, at_end = self._walks(loop, before)
        head = self.state
        head.slots |= in_last_round
        for round_ in range(_MOST_ROUNDS):
            growth, self.state = self.growth, head.copy()
            after = self._round(loop)
            back = self.state
            if not head.is_dead:
                back.slots = {slot: atoms for slot, atoms in back.slots.items() if slot in head.slots} | in_last_round
            widened = v.joined(head.copy(), back, most=1 if round_ else 3)
            if back.is_dead or (widened == head and self.growth == growth):
                self.state = after
                after.slots |= at_end
                self.loop_depth -= not runs_once
                self._loops.pop()
                return
            head = widened
        raise UnreadableError("it is too intricate")

    def _walks(self, loop: c.Loop, before: _Slots) -> tuple[_Slots, _Slots]:
        """Where the arguments that advance evenly through a counted loop are in its last round, and after it."""
        rising = (slot for slot, way in loop.changes.items() if way == "up" and len(before.get(slot, ())) == 1)
        starts = {s: at for s in rising if (at := v.sole_pointer(before[s])) and at.is_argument and not at.field}
        if not starts or self._code.labelled or self.state.is_dead or not (counter := counter_of(loop)):
            return {}, {}
        # One round on trial shows the steps. What it does is forgotten, since the real rounds reach further.
        state, effects, jumps = self.state, self.effects, self._jumps
        self.state, self.effects = state.copy(), dict(effects)
        first = v.as_number(before.get(counter[0].slot, v.NOTHING))
        limit = v.as_number(self.value_of(counter[1]).atoms) if counter[1] else None
        rounds = sums.total(limit.value, first.value, -1) if limit else first.value
        self.state.slots |= {slot: before[slot] for slot in starts}
        self._round(loop)
        ends, self.state, self.effects = self.state.slots, state, effects
        if self._jumps != jumps or not first.is_exact or (limit and not limit.is_exact) or rounds is None:
            return {}, {}
        in_last_round, at_end = {}, {}
        for slot, start in starts.items():
            end = v.sole_pointer(ends.get(slot, v.NOTHING))
            step = sums.total(end.offset, start.offset, -1) if end and end.object == start.object else None
            if step is not None:
                in_last_round[slot] = v.shifted(before[slot], sums.product(sums.total(rounds, sums.ONE, -1), step))
                at_end[slot] = v.shifted(before[slot], sums.product(rounds, step))
        return in_last_round, at_end

    def _round(self, loop: c.Loop) -> State:
        """Leaves the state that goes round again, and gives the one that leaves."""
        left = v.dead()
        if loop.tests_first:
            self.state, left = self.split(loop.condition)
        self._targets["break"].append(v.dead())
        self._targets["continue"].append(v.dead())
        self.run(loop.body)
        self.state = v.joined(self.state, self._targets["continue"].pop())
        self.run(loop.step)
        if not loop.tests_first:
            self.state, left = self.split(loop.condition)
        return v.joined(left, self._targets["break"].pop())

    def _forget(self, changes: c.Steps) -> None:
        """A counter is known only by the loop's condition, or if it only falls, by where it starts."""
        slots = self.state.slots
        for slot, way in changes.items():
            if slot not in slots or not (place := self.variables.get(slot)) or not place.atoms:
                continue
            if not place.kind.points and not pointers(slots[slot]):
                slots[slot] = frozenset({Number(v.as_number(slots[slot]).value if way == "down" else None)})
            elif way != "set":
                slots[slot] = v.shifted(slots[slot], None)

    def is_rising(self, place: Value) -> bool:
        at = v.sole_pointer(place.atoms)
        return at is not None and bool(self._loops) and self._loops[-1].get(at.root - FIRST_SLOT) == "up"

    @cached_property
    def _pacing(self) -> Pacing:
        return Pacing(self._code.body, len(self.entry.parameters))

    def is_runaway(self, node: c.Node) -> bool:
        return self._pacing.runs_away(node)

    def _switch(self, switch: c.Switch) -> None:
        self.value_of(switch.value)
        start, self.state = self.state, v.dead()
        self._targets["case"].append(start)
        self._targets["break"].append(v.dead() if switch.has_default else start.copy())
        self.run(switch.body)
        self._targets["case"].pop()
        self.state = v.joined(self.state, self._targets["break"].pop())

    def _label(self, label: c.Label) -> None:
        cases = self._targets["case"]
        arriving = self._labels.get(label.name) if label.name else cases[-1] if cases else None
        self._passed_labels.add(label.name)
        self.state = v.joined(self.state, arriving.copy() if arriving else v.dead())

    def _arrive(self, way: str, state: State) -> None:
        if targets := self._targets[way]:
            self.spend(1 + len(state.slots) // 16)
            targets[-1] = v.joined(targets[-1], state)

    def _jump(self, jump: c.Jump) -> None:
        self._jumps += jump.way != "throw"
        if jump.way == "goto":
            known, is_backward = self._labels.get(jump.label, v.dead()), jump.label in self._passed_labels
            self._labels[jump.label] = v.joined(known.copy(), self.state, most=1 if is_backward else 3)
            self._must_repeat |= is_backward and self._labels[jump.label] != known
        else:
            self._arrive(jump.way, self.state)
        self.state = v.dead()

    def _return(self, statement: c.Return) -> None:
        if statement.value is not None:
            kind = self.entry.kind
            value = self.initial_value(kind, self._arguments([statement.value], kind), statement)
            if not self.state.is_dead and kind.form not in (Form.NUMBER, Form.VOID):
                self._returned = v.united(self._returned, self._as_result(value.atoms))
                for root in self.state.escaped.intersection(at.root for at in pointers(value.atoms)):
                    self.sites[root].is_returned_escaped = True
        self._jumps += not self.state.is_dead
        self._exit, self.state = v.joined(self._exit, self.state), v.dead()

    def _as_result(self, atoms: v.Atoms) -> v.Atoms:
        """An object whose count of references went up is a new reference."""
        found: set[v.Atom] = set()
        for atom in atoms:
            counted = (
                fact.detail
                for fact in self.state.certain
                if fact.what == v.COUNTED and fact.root == getattr(atom, "root", None)
            )
            counters = [
                d[1]
                for d in counted
                if isinstance(d, tuple) and isinstance(atom, At) and d[0] == atom.via and atom.is_start
            ]
            found |= (
                self.make((atom, *counters), "", "counts one more reference", min(counters)) if counters else {atom}
            )
        return frozenset(found)

    def _try(self, statement: c.Try) -> None:
        self._targets["throw"].append(self.state.copy())
        self.run(statement.body)
        after, thrown = self.state, self._targets["throw"].pop()
        for handler in statement.handlers:
            self.state = thrown.copy()
            self.run(handler)
            after = v.joined(after, self.state)
        self.state = after


def _is_deduced(kind: Kind) -> bool:
    """`auto`, and iterators, whose types are not looked up."""
    if kind.form in (Form.POINTER, Form.REFERENCE):
        return _is_deduced(kind.target)
    return kind.form is Form.UNKNOWN and (not kind.name or kind.name.endswith("iterator"))


def _deduced(declared: Kind, given: Kind) -> Kind:
    if declared.form is Form.REFERENCE:
        return replace(declared, inner=(given,))
    if declared.form is Form.POINTER and given.form not in (Form.POINTER, Form.ARRAY):
        return declared
    return pointer_to(given.target) if given.form is Form.ARRAY else given


def _flattened(statement: c.Statement) -> list[c.Statement]:
    if isinstance(statement, c.Block) and len(statement.statements) <= 2:
        return [each for inner in statement.statements for each in _flattened(inner)]
    return [statement]


def _is_complaint(branch: c.Statement, test: c.If) -> bool:
    """Whether it reports a broken precondition by quoting it, and returns. That is no way in which to call it."""
    match _flattened(branch):
        case [c.Evaluate(expression=c.Call(arguments=arguments)), c.Return()]:
            quoted = [each.text for each in arguments if isinstance(each, c.Text)]
            return bool(quoted) and (not _flattened(test.then) or any(map(_QUOTED_COMPARISON.search, quoted)))
    return False


_RUNNERS: dict[type[c.Statement], Callable[[_Flow, Any], None]] = {
    c.Block: _Flow._block,
    c.Evaluate: _Flow._evaluate,
    c.Declare: _Flow._declare,
    c.Initialise: _Flow._initialise,
    c.If: _Flow._if,
    c.Loop: _Flow._loop,
    c.Switch: _Flow._switch,
    c.Label: _Flow._label,
    c.Jump: _Flow._jump,
    c.Return: _Flow._return,
    c.Try: _Flow._try,
}
