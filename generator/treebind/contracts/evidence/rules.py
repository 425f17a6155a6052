"""What rules state."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

from treebind.base.diagnostics import TreebindError
from treebind.base.once import cached_property
from treebind.config.rules import Rule
from treebind.contracts import facets as f
from treebind.contracts.contract import Claim, Contract, Evidence, Strength
from treebind.contracts.keepers import keeper_of
from treebind.contracts.notation import Notation, NotationError
from treebind.contracts.scene import Source
from treebind.model.declarations import Declared, Function, Record, Variable
from treebind.model.queries import class_in
from treebind.rules.rulebook import NO_RULE, lists

_Entry = TypeVar("_Entry")
_STATED = Evidence(Strength.RULE, "a rule says so")
_NAMED_AS_RELEASE = Evidence(Strength.DOCUMENTATION, "a rule names the function as a release")


class Rules(Source):
    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        rule = self.scene.rules.of(function)
        if function.name in self._releases:
            is_method = function.kind == "method" and not function.static
            yield Claim(f.RECEIVER if is_method else 0, f.Fate("destroyed"), _NAMED_AS_RELEASE)
        if rule is NO_RULE:
            return
        notation = Notation.of(function)
        subjects = (*range(len(function.parameters)), f.RESULT, *[f.RECEIVER] * (function.kind != "function"))
        try:
            for subject in subjects:
                name = notation.name(subject)
                if stated := _entry(rule.contract, name, is_parameter=subject >= 0):
                    yield from (Claim(subject, value, _STATED) for value in notation.values(stated))
                for value in self._shorthands(function, rule, notation, subject):
                    yield Claim(subject, value, _STATED)
        except NotationError as error:
            raise _bad_rule(function, error) from None

    @cached_property
    def _releases(self) -> set[str]:
        stated = (each for rule in self.scene.settings.rules for each in (rule.contract or {}).values())
        return {each.release.removeprefix("::") for each in stated if each.release}

    def of_field(self, field: Variable, record: Record) -> Iterator[Claim]:
        stated = (self.scene.rules.of(field).contract or {}).get("return")
        try:
            for value in Notation((), are_members=True).values(stated) if stated else ():
                yield Claim(f.RESULT, value, _STATED)
        except NotationError as error:
            raise _bad_rule(field, error) from None

    def _shorthands(self, function: Function, rule: Rule, notation: Notation, subject: f.Subject) -> Iterator[f.Value]:
        name, pointer = notation.name(subject), self.scene.pointers(function).get(subject)
        length = _entry(rule.array, name, is_parameter=subject >= 0)
        # One rule may serve several functions, of which only some have the length that it names.
        if length is not None and not (isinstance(length, str) and _is_absent(notation, length)):
            yield notation.extent(length)
        if rule.owned is not None and pointer and (subject == f.RESULT or pointer.kind == "pointer"):
            named = class_in(pointer.type if subject == f.RESULT else pointer.target)
            record = self.scene.model.record(named) if named else None
            if not rule.owned:
                yield f.Borrowed()
            elif record and record.complete:
                yield f.Owned("delete")
        if subject < 0:
            return
        is_self = subject == 0 and rule.method and length is None and pointer is not None and pointer.is_instance
        if is_self and self.scene.rules.is_named_in_full(function, "method"):
            yield f.One()
        if lists(rule.nullable, name):
            yield f.Null.ALLOWED
        if rule.consumes is not None:
            is_handle = pointer is not None and pointer.kind != "object"
            yield f.Fate("destroyed" if is_handle else "consumed") if lists(rule.consumes, name) else f.STAYS
        if lists(rule.keep_alive, name):
            keeper = keeper_of(self.scene, function)
            yield f.Kept(f.GLOBAL if keeper == subject else keeper)
        elif rule.keep_alive is not None and function.kind != "constructor":
            yield f.NOT_KEPT
        directions = ((rule.input, f.Direction.IN), (rule.inout, f.Direction.BOTH), (rule.output, f.Direction.OUT))
        if direction := next((direction for names, direction in directions if lists(names, name)), None):
            yield direction
            if length is None and not (pointer and (pointer.is_text or pointer.has_declared_length)):
                yield f.One()
                yield from [f.NOT_KEPT] if pointer and not pointer.is_instance else ()


def _entry(table: Mapping[str, _Entry] | None, name: str, *, is_parameter: bool) -> _Entry | None:
    """A glob stands for parameters only."""
    if not table or name in table or not is_parameter:
        return table.get(name) if table else None
    return next((value for pattern, value in table.items() if fnmatchcase(name, pattern)), None)


def _is_absent(notation: Notation, length: str) -> bool:
    try:
        notation.extent(length)
    except NotationError:
        return True
    return False


def _bad_rule(declaration: Declared, error: NotationError) -> TreebindError:
    message = f"a rule does not fit `{declaration.name}`: {error}"
    return TreebindError("bad-rule", message, declaration.location, "correct the rule")
