"""Remembers what a method answers, for as long as its object lives."""

import sys
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, TypeVar, cast

_Owner = TypeVar("_Owner")
_Subject = TypeVar("_Subject")
_Answer = TypeVar("_Answer")

__all__ = ["OncePer", "cached_property", "once_each"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property:  # noqa: N801
        """Python 3.11's own takes a lock, which costs more than most of what it remembers here."""

        def __init__(self, method):
            self._method = method

        def __set_name__(self, owner, name):
            self._name = name

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            found = instance.__dict__[self._name] = self._method(instance)
            return found


class OncePer:
    """Decorates a method of one argument. Subjects with equal keys share an answer, which callers must not change.

    With `meanwhile`, a question that leads back to itself gets what that makes.
    """

    def __init__(self, key: Callable[..., Hashable], meanwhile: Callable[[], object] | None = None) -> None:
        self._key, self._meanwhile = key, meanwhile

    def __call__(
        self, method: Callable[[_Owner, _Subject], _Answer]
    ) -> "cached_property[Callable[[_Subject], _Answer]]":
        key_of, meanwhile = self._key, self._meanwhile

        def bound_to(owner: _Owner) -> Callable[[_Subject], _Answer]:
            answers: dict[Hashable, _Answer] = {}
            subjects: list[_Subject] = []  # While one lives, no other can have its `id`.

            def answer(subject: _Subject) -> _Answer:
                key = key_of(subject)
                if key not in answers:
                    subjects.append(subject)
                    if meanwhile:
                        answers[key] = cast(_Answer, meanwhile())
                    answers[key] = method(owner, subject)
                return answers[key]

            return answer

        return cached_property(bound_to)


once_each = OncePer(id)
"""For declarations, whose hash would take longer than most answers."""
