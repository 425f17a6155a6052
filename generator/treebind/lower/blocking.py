"""Which functions are seen to wait for another thread: on a condition, or for a thread or a future of their object."""

import re
from collections.abc import Iterator

from treebind.base.once import once_each
from treebind.base.patterns import regex
from treebind.contracts import vocabulary as names
from treebind.model.declarations import Function, Record, Variable
from treebind.model.queries import alias_names, class_in, pointee, referent, std_name, type_arguments
from treebind.model.types import Array, Named, Type, unqualified
from treebind.model.unit import Model
from treebind.plan.expressions import Waits

_CONDITIONS = ("condition_variable", "condition_variable_any", "semaphore", "latch", "barrier", "pthread_cond_t")
_WORK = ("thread", "future", "promise", "pthread_t")
_MEMBER = r"(?:\.|->)\s*"
_WITH_LOCK = regex(
    rf"\bunique_lock\b.*{_MEMBER}wait(?:_for|_until)?\s*\(|\b(?:pthread_cond|cnd|sem)_(?:timed)?wait\s*\(", re.DOTALL
)
_ON_CONDITION = regex(rf"{_MEMBER}(?:wait|wait_for|wait_until|acquire|arrive_and_wait)\s*\(")
_ON_WORK = regex(rf"{_MEMBER}(?:join|wait|wait_for|wait_until)\s*\(|\bpthread_join\s*\(")
_ON_FUTURE = regex(rf"{_MEMBER}get\s*\(\s*\)")
_CALL = regex(rf"(?:(\w+)\s*{_MEMBER})?\b(\w+)\s*\(")


class Blocking:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._known: dict[int, Waits | None] = {}
        self._means: dict[Named, dict[str, set[str]]] = {}

    def of(self, function: Function) -> Waits | None:
        if id(function) not in self._known:
            self._known[id(function)] = None
            self._known[id(function)] = self._derive(function)
        return self._known[id(function)]

    def _derive(self, function: Function) -> Waits | None:
        if function.kind not in ("method", "function"):
            return None
        owner = self._model.record(Named(function.scope)) if function.kind == "method" else None
        means = self._means_of(owner) if owner and not function.static else {}
        if owner and not means and not function.static:
            return None
        body = self._model.body(function) if function.defined else None
        if body is None:
            # A class with a condition variable has a lock, and some method that waits.
            fields = self._fields(owner) if owner and means and names.has_word(function.simple_name, "blocking") else ()
            return "for_others" if any(_name_of(each.type).endswith(_CONDITIONS) for each in fields) else None
        text = body.text
        if owner is None and "wait" not in text:
            return None
        used = {kind for word in set(re.findall(r"\w+", text)) for kind in means.get(word, ())}
        if (_WITH_LOCK.search(text) and "thread" not in re.findall(r"\w+", text)) or (
            any(kind.endswith(_CONDITIONS) for kind in used) and _ON_CONDITION.search(text)
        ):
            return "for_others"
        has_future = any(kind.endswith(("future", "promise")) for kind in used)
        if any(kind.endswith(_WORK) for kind in used) and _ON_WORK.search(text):
            return "for_work"
        if has_future and _ON_FUTURE.search(text):
            return "for_work"
        return next(filter(None, self._through_calls(owner, text)), None) if owner else None

    def _through_calls(self, owner: Record, text: str) -> Iterator[Waits | None]:
        fields = {each.simple_name: each.type for each in self._fields(owner)}
        for receiver, name in _CALL.findall(text):
            part = self._record_in(fields[receiver]) if receiver in fields else None
            record = owner if receiver in ("", "this") else part
            for each in self._members(record) if record else ():
                if isinstance(each, Function) and each.simple_name == name:
                    # A member's lock does not guard the rest of its holder.
                    yield self.of(each) if record is owner or len(fields) == 1 else self.of(each) and "for_work"

    @once_each
    def _members(self, record: Record) -> list[object]:
        bases = (self._record_in(base.type) for base in record.bases)
        return [
            *record.members,
            *(each for base in bases if base and base is not record for each in self._members(base)),
        ]

    @once_each
    def _fields(self, record: Record) -> list[Variable]:
        return [each for each in self._members(record) if isinstance(each, Variable)]

    def _record_in(self, type_: Type) -> Record | None:
        plain = unqualified(referent(type_))
        if isinstance(plain, Named) and std_name(plain):
            return (
                self._record_in(type_arguments(plain)[0]) if std_name(plain).endswith("_ptr") and plain.args else None
            )
        named = class_in(type_)
        return self._model.record(named) if named else None

    def _means_of(self, record: Record) -> dict[str, set[str]]:
        """The fields that hold something to wait on, each with the names of those types."""
        key = record.as_type
        if key not in self._means:
            self._means[key] = {}
            found = ((each.simple_name, set(self._means_in(each.type))) for each in self._fields(record))
            self._means[key] = {name: kinds for name, kinds in found if kinds}
        return self._means[key]

    def _means_in(self, type_: Type) -> Iterator[str]:
        plain = unqualified(referent(type_))
        if (name := _name_of(type_)).endswith((*_CONDITIONS, *_WORK)):
            yield name
        elif isinstance(plain, Array):
            yield from self._means_in(plain.element)
        elif isinstance(plain, Named) and name:
            yield from (kind for part in type_arguments(plain) for kind in self._means_in(part))
        elif not pointee(plain) and (record := self._record_in(plain)):
            yield from (kind for kinds in self._means_of(record).values() for kind in kinds)


def _name_of(type_: Type) -> str:
    """Of a type of the standard library or of POSIX."""
    plain = unqualified(referent(type_))
    spellings = (*alias_names(type_), plain.name if isinstance(plain, Named) else "")
    return std_name(plain) or next((each for each in spellings if each.startswith("pthread_")), "")
