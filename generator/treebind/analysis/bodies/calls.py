"""Conversions, constructors and calls: finds what a call may run, and passes it the arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from treebind.analysis.bodies import sums
from treebind.analysis.bodies import values as v
from treebind.analysis.bodies.applying import Application
from treebind.analysis.bodies.catalog import Entry
from treebind.analysis.bodies.holdings import fields_of
from treebind.analysis.bodies.kinds import UNKNOWN_KIND, Form, Kind, pointer_to
from treebind.analysis.bodies.memory import Memory, may_hold_pointers
from treebind.analysis.bodies.summary import UNTOLD, Effect, Made, Summary, Use
from treebind.analysis.bodies.values import FIRST_SLOT, RECEIVER, At, Atoms, Field, Value, pointers
from treebind.base.structs import replace
from treebind.front.parse.syntax import ClassSyntax, FunctionSyntax, VariableSyntax

Constants = tuple[tuple[int, int], ...]
"""The positions and values of arguments for which a summary is made anew."""
Summaries = Callable[[Entry, Constants], Summary | None]
_MOST_OVERLOADS = 12
_RESULT_MATTERS_NOT = (Form.VOID, Form.NUMBER, Form.STRING)


class Calls(Memory):
    def __init__(self, entry: Entry, summaries: Summaries) -> None:
        super().__init__(entry)
        self.view = entry.view
        self.summaries = summaries
        self._converting: set[Kind] = set()
        self.node: object = None
        """The call or declaration at hand, which names the objects that it makes."""

    def temporary(self, kind: Kind, tag: object = None) -> Value:
        return Value(self.make((self.node, kind, tag)), kind, True)

    def converted(self, value: Value, kind: Kind, tag: object = None) -> Value:
        """A value of the kind, or for a reference the place that it is bound to."""
        if kind.form is Form.REFERENCE:
            return self._bound(value, kind.target, tag)
        if kind.is_object:
            return self._as_object(value, kind, tag)
        value = self.load(value)
        source, atoms = value.kind, value.atoms
        if kind.form is Form.UNKNOWN:
            return value
        if source.is_object:
            if kind.form is Form.VIEW and source.form in (Form.STRING, Form.CONTAINER):
                self.touch(atoms, Use.READS)
                return Value(v.shifted(atoms, None) if source.form is Form.CONTAINER else atoms, kind)
            self.escape(atoms)
            return Value(v.ANY_NUMBER if kind.form is Form.NUMBER else v.ANYWHERE, kind)
        if kind.form is Form.NUMBER:
            if kind.name == "bool":
                self.note_each(Use.TESTS, atoms)
            elif source.points:
                self.escape(atoms, needs=False)
            return Value(v.ANY_NUMBER if pointers(atoms) or v.NULL in atoms else atoms, kind)
        if source.form is Form.POINTER and kind.form is Form.OWNER:
            self.end(atoms, Use.ADOPTS, "delete", f"stored in a {kind.name}", is_certain=len(kind.inner) < 2)
        elif source.form is Form.POINTER and kind.form is Form.VIEW:
            self.read_text(atoms) if "string" in kind.name else self.blur(atoms)
        if any(type(atom) is v.Number for atom in atoms):
            atoms = frozenset(a if type(a) is At else v.NULL if a == v.EXACTLY_ZERO else At(v.ELSEWHERE) for a in atoms)
        return Value(atoms, kind)

    def _as_object(self, value: Value, kind: Kind, tag: object) -> Value:
        made = self.temporary(kind, tag)
        if kind in self._converting:  # A conversion's own constructor is never given another of the same.
            self.escape_all([value])
        else:
            self._converting.add(kind)
            self.construct(made, [value])
            self._converting.remove(kind)
        return made

    def _bound(self, value: Value, target: Kind, tag: object) -> Value:
        source = value.kind
        is_same = source.form is target.form or Form.UNKNOWN in (source.form, target.form)
        if value.is_place and is_same:
            return Value(value.atoms, source if target.form is Form.UNKNOWN else target, True)
        value = self.converted(value, target, tag)
        if value.is_place:
            return value
        place = self.temporary(value.kind, tag)
        self.store(place.atoms, value.atoms)
        return place

    def construct(self, target: Value, arguments: Sequence[Value]) -> None:
        """Begin an object at a place, or assign one."""
        kind = target.kind
        if len(arguments) == 1 and arguments[0].kind.form is kind.form and self._is_plain_copy(kind, arguments[0].kind):
            self.copy_object(target.atoms, arguments[0])
        elif kind.form is Form.STRING:
            self.read_as_text(arguments)
        elif kind.form is Form.CONTAINER:
            self.insert(target, arguments, are_items=False)
        elif (record := self.view.class_of(kind)) is None:
            self.escape_all(arguments)
        elif constructors := _functions(record.members.get(record.syntax.name, [])):
            is_conversion = len(arguments) == 1 and arguments[0].kind.form not in (Form.CLASS, Form.UNKNOWN)
            copying = [
                each for each in constructors if each.parameters[:1] and each.parameters[0].referent.name == kind.name
            ]
            self.call_any([each for each in constructors if not (is_conversion and each in copying)], arguments, target)
        else:
            self._fill_aggregate(target, record, arguments)

    def _is_plain_copy(self, kind: Kind, source: Kind) -> bool:
        return kind.form is not Form.CLASS or kind.name == source.name

    def _fill_aggregate(self, target: Value, record: Entry, arguments: Sequence[Value]) -> None:
        """Designators may change the order, so any field may be given any of the values."""
        fields = fields_of(record)
        has_bases = isinstance(record.syntax, ClassSyntax) and bool(record.syntax.bases)
        is_plain = all(each.kind.form in (Form.NUMBER, Form.POINTER, Form.VIEW) for each in fields)
        for field, argument in zip(fields, arguments, strict=False) if not has_bases else ():
            # Where it most likely goes tells who may free it.
            if field.kind.form is Form.POINTER and field.kind.target.form is Form.CLASS and _fit(argument, field.kind):
                self.store(self.member(target, field.syntax.name).atoms, self.load(argument).atoms)
        if not is_plain or has_bases:
            return self.escape_all(arguments)
        for argument in arguments:
            atoms = self.load(argument).atoms
            self.blur(atoms)
            self.store(v.shifted(target.atoms, None), atoms)
        return None

    def read_as_text(self, arguments: Sequence[Value]) -> None:
        """The arguments of one of `std::string`'s constructors or methods."""
        values = [self.load(argument) for argument in arguments]
        for position, value in enumerate(values):
            following = values[position + 1 : position + 2]
            if value.kind.form is Form.POINTER and following and following[0].kind.form is Form.NUMBER:
                self.need(value.atoms)
                self.reach(value.atoms, sums.product(v.as_number(following[0].atoms).value, value.kind.target.size))
            elif value.kind.form is Form.POINTER and sum(each.kind.form is Form.POINTER for each in values) == 1:
                self.read_text(value.atoms)
            elif value.kind.form is Form.POINTER:
                self.blur(value.atoms)
            elif value.kind.form in (Form.CLASS, Form.UNKNOWN):
                self.escape(value.atoms)
            self.touch(value.atoms, Use.READS)

    def insert(self, container: Value, arguments: Sequence[Value], are_items: bool) -> None:
        """Unless they `are_items`, pointers among the arguments may be a range to copy from."""
        items, kinds = v.shifted(container.atoms, None), container.kind.inner or (UNKNOWN_KIND,)
        own = {at.object for at in pointers(container.atoms)}
        values = [each for each in arguments if each.is_place or own.isdisjoint(a.object for a in pointers(each.atoms))]
        if not may_hold_pointers(container.kind):
            for value in map(self.load, values):
                self.read_as_text([value]) if are_items or value.kind.is_object else self._read_range(value, values)
        elif not are_items and _is_range_of(values, kinds):
            self.blur(start := self.load(values[0]).atoms)
            self.touch(start, Use.READS)
            item = Value(v.shifted(start, None), values[0].kind.target, True)
            self.store(items, self.converted(item, kinds[0]).atoms)
        elif len(values) == 1 or (are_items and len(values) == len(kinds)):
            is_keyed = len(kinds) > 1 and len(values) == 1 and not container.kind.name.endswith("set")
            for position, (kind, value) in enumerate(zip(kinds, values, strict=False)):
                if is_keyed or kind.form is Form.UNKNOWN or value.kind.form is Form.CONTAINER:
                    self.escape_all([value])
                elif kind.is_object:
                    self.construct(Value(items, kind, True), [value])
                else:
                    self.store(items, self.converted(value, kind, position).atoms)
        elif are_items and len(values) > 1 and len(kinds) == 1 and kinds[0].name in ("pair", "tuple"):
            self.insert(Value(container.atoms, kinds[0], True), values, are_items=True)
        elif are_items and len(kinds) == 1 and kinds[0].form is Form.CLASS:
            self.construct(Value(items, kinds[0], True), values)
        else:
            self.escape_all(values)

    def _read_range(self, value: Value, values: Sequence[Value]) -> None:
        at = v.sole_pointer(value.atoms)
        last = v.sole_pointer(self.load(values[-1]).atoms)
        self.need(value.atoms)
        self.touch(value.atoms, Use.READS)
        if at and last and at.object == last.object and last.offset:
            self.reach(frozenset({at.object}) if at.field is None else v.NOTHING, last.offset)
        else:
            self.reach(value.atoms, None)

    def escape_all(self, arguments: Sequence[Value], may_change_them: bool = False) -> None:
        for argument in arguments:
            self.escape(self.load(argument).atoms)
            if may_change_them and argument.is_place and not argument.kind.is_const:
                self.escape(at for at in pointers(argument.atoms) if at.root < FIRST_SLOT)
                self.overwrite(argument.atoms)

    def call_any(
        self, overloads: list[Entry], arguments: Sequence[Value], receiver: Value | None, is_dispatched: bool = False
    ) -> Value:
        """Each overload that fits, and each definition of it, is a path of its own."""
        callees = _best(overloads, arguments)
        if not callees or len(callees) > _MOST_OVERLOADS:
            self.escape_all([*arguments, *filter(None, [receiver])], may_change_them=True)
            return v.UNKNOWN_VALUE
        ways: list[tuple[Entry, Entry | None]] = []
        for callee in callees:
            bodies = [] if is_dispatched and callee.is_virtual else self.view.catalog.definitions(callee, self.view)
            ways += [(callee, body) for body in bodies] or [(callee, None)]
        before, after, results = self.state, v.dead(), []
        for declared, body in ways:
            self.state = before.copy() if len(ways) > 1 else before
            results.append(self._call(declared, body, arguments, receiver))
            after = v.joined(after, self.state)
        self.state = after
        if any((each.is_place, each.kind.form) != (results[0].is_place, results[0].kind.form) for each in results):
            self.escape_all(results)
            return v.UNKNOWN_VALUE
        return replace(results[0], atoms=frozenset().union(*(each.atoms for each in results)))

    def _call(self, declared: Entry, body: Entry | None, arguments: Sequence[Value], receiver: Value | None) -> Value:
        callee, node = body or declared, self.node
        kinds = callee.parameters
        has_pack = any(parameter.pack for parameter in callee.function.signature.parameters)
        actual = {
            position: self._passed(value, kind, position)
            for position, (value, kind) in enumerate(zip(arguments, kinds, strict=False))
        }
        if receiver and declared.owner and not _has(declared, "static"):
            actual[RECEIVER] = Value(receiver.atoms, pointer_to(receiver.kind))
        for extra in map(self.load, arguments[len(kinds) :]):
            if self._attribute(declared, "format") and extra.kind.points:
                self.blur(extra.atoms) if extra.kind.target.name != "char" else self._print(extra.atoms)
            else:
                self.escape(extra.atoms)
        kind = declared.kind if declared.function.kind != "constructor" else Kind(Form.VOID)
        is_followed = any(at.root >= RECEIVER for value in actual.values() for at in pointers(value.atoms))
        summary = None
        if body and not has_pack and (is_followed or kind.form not in _RESULT_MATTERS_NOT):
            summary = self._summary(body, actual)
        if summary is None:
            atoms = self._unseen(declared, actual, kind)
        else:
            atoms = Application(self, callee, actual, node).apply(summary)
        if _has(declared, "global"):
            for value in actual.values():
                self.note_each(Use.LAUNCHES, value.atoms)
        if self._attribute(declared, "noreturn"):
            self.state = v.dead()
        is_fresh = summary and all(isinstance(each, Made) or each == v.NULL for each in summary.result)
        if not is_fresh and kind.form is Form.POINTER and (attribute := self._attribute(declared, "malloc")):
            release = attribute[2] if len(attribute) > 2 else UNTOLD + declared.syntax.name
            atoms = self.make(node, release, f"allocated by {declared.syntax.name}")
        atoms = v.ANY_NUMBER if kind.form is Form.NUMBER else atoms
        return Value(atoms, kind.referent, kind.form is Form.REFERENCE or kind.is_object)

    def _print(self, atoms: Atoms) -> None:
        self.need(atoms)
        self.touch(atoms, Use.READS)

    def _passed(self, value: Value, kind: Kind, position: int) -> Value:
        is_copied = kind.is_object and value.kind.form is kind.form and self._is_plain_copy(kind, value.kind)
        passed = value if is_copied else self.converted(value, kind, position)
        if passed.is_place:
            return Value(passed.atoms, pointer_to(passed.kind))
        return Value(passed.atoms, value.kind if value.kind.form in (Form.POINTER, Form.ARRAY) else passed.kind)

    def _summary(self, body: Entry, actual: dict[int, Value]) -> Summary | None:
        """`close(p, false)` does not do all that `close` may."""
        summary = self.summaries(body, ())
        if summary is None or not any(
            effect.use in (Use.DESTROYS, Use.ADOPTS, Use.KEEPS) for effect in summary.effects
        ):
            return summary
        numbers = ((position, v.as_number(value.atoms)) for position, value in actual.items())
        constants = tuple(
            (position, known)
            for position, number in numbers
            if number.is_exact and Effect(Use.SWITCHES, position) in summary.effects
            if (known := sums.as_constant(number.value)) is not None and known in (0, 1)
        )
        special = self.summaries(body, constants) if constants else None
        if special is None:
            return summary
        is_fresh = any(isinstance(each, Made) for each in summary.result)
        return replace(special, result=summary.result, made_at=summary.made_at) if is_fresh else special

    def _unseen(self, declared: Entry, actual: dict[int, Value], kind: Kind) -> Atoms:
        """A constructor that is given no other object is taken not to hand its own to anything."""
        is_alone = declared.function.kind == "constructor" and not any(
            value.kind.target.form in (Form.CLASS, Form.UNKNOWN, Form.VOID) and pointers(value.atoms)
            for position, value in actual.items()
            if position != RECEIVER
        )
        for position, value in actual.items():
            if position == RECEIVER and is_alone:
                continue
            if position >= 0 and declared.parameters[position].is_object:
                self.copy_object(v.ANYWHERE, Value(value.atoms, declared.parameters[position], True))
            elif (
                position >= 0
                and declared.parameters[position].form is Form.REFERENCE
                and _is_plain_constant(declared.parameters[position].target)
            ):
                self.load(Value(value.atoms, declared.parameters[position].target, True))
            else:
                self.escape(value.atoms)
        return self.temporary(kind).atoms if kind.form is Form.STRING else v.ANYWHERE

    def _attribute(self, declared: Entry, name: str) -> tuple[str, ...]:
        alike = (
            [declared]
            if declared.owner
            else [each for each in self.view.visible(declared.syntax.name) if each.name == declared.name]
        )
        for each in alike:
            for written in each.syntax.head.attributes:
                words = written[2:] if written[1:2] == ("::",) else written
                if words and words[0].strip("_") == name:
                    return words
        return ()

    def member(self, base: Value, name: str) -> Value:
        """The place of a field of an object."""
        record = self.view.class_of(base.kind)
        found = (
            next((each for each in record.member(name) if isinstance(each.syntax, VariableSyntax)), None)
            if record
            else None
        )
        if found and _has(found, "static"):
            return self.static(found.kind)
        kind = found.kind if found else UNKNOWN_KIND
        if base.kind.name == "pair" and len(base.kind.inner) == 2:
            return Value(base.atoms, base.kind.inner[name == "second"], True)
        self.reach_object(base)
        field = Field(found.scope if found else "", name)
        atoms = frozenset(replace(at, field=field, offset=sums.ZERO, is_checked=True) for at in pointers(base.atoms))
        return Value(atoms, kind, True)

    def static(self, kind: Kind) -> Value:
        return Value(frozenset({At(v.STATIC)}), kind.referent, True)


def _is_range_of(values: Sequence[Value], kinds: Sequence[Kind]) -> bool:
    """Whether they are the two ends of some pointers, for a container of those or of their owners."""
    are_ends = all(each.kind.form is each.kind.target.form is Form.POINTER for each in values)
    is_plain = len(kinds) == 1 and kinds[0].points and kinds[0].target.form is Form.CLASS
    return len(values) == 2 and are_ends and is_plain


def _is_plain_constant(kind: Kind) -> bool:
    return kind.is_const and kind.form is Form.NUMBER


def _has(entry: Entry, specifier: str) -> bool:
    return specifier in entry.syntax.head.specifiers


def _functions(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if isinstance(entry.syntax, FunctionSyntax) and not _has(entry, "deleted")]


def _best(overloads: list[Entry], arguments: Sequence[Value]) -> list[Entry]:
    """Those that no other is known to beat, with one declaration of each."""
    fitting: dict[object, tuple[Entry, list[int]]] = {}
    for entry in _functions(overloads):
        if len(arguments) in entry.arity:
            key = entry.name, entry.outline, entry.syntax.arguments, entry.syntax.head.template and entry
            fitting.setdefault(key, (entry, list(map(_fit, arguments, entry.parameters))))
    if len(fitting) < 2:
        return [entry for entry, _ in fitting.values()]
    possible = [(entry, fits) for entry, fits in fitting.values() if 0 not in fits]
    return [entry for entry, fits in possible if set(fits) <= {2}] or [entry for entry, _ in possible]


def _fit(argument: Value, parameter: Kind) -> int:
    """0 if it cannot be passed, 2 if it is of that very type, and 1 if it may do."""
    given, wanted = argument.kind, parameter.referent
    given = pointer_to(given.target) if given.form is Form.ARRAY else given
    if given.form is wanted.form and given.form is not Form.UNKNOWN:
        if given.form is not Form.POINTER:
            return 2 if given.name == wanted.name else 1
        forms = {given.target.form, wanted.target.form}
        if given.target.name == wanted.target.name and len(forms) == 1:
            return 2
        return 0 if forms == {Form.NUMBER} or forms == {Form.NUMBER, Form.CLASS} else 1
    if given.form is Form.NUMBER and wanted.form in (Form.POINTER, Form.STRING, Form.VIEW, Form.OWNER):
        return int(v.EXACTLY_ZERO in argument.atoms and not argument.is_place)
    if wanted.form is Form.NUMBER and given.form in (Form.POINTER, Form.STRING, Form.VIEW, Form.CONTAINER):
        return int(wanted.name == "bool" and given.form is Form.POINTER)
    return (
        0 if wanted.form is Form.POINTER and given.form in (Form.STRING, Form.VIEW, Form.OWNER, Form.CONTAINER) else 1
    )
