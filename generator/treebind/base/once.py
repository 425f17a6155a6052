"""Remembers what a method answers about each subject, for as long as its object lives."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TypeVar, cast

_Owner = TypeVar("_Owner")
_Subject = TypeVar("_Subject")
_Answer = TypeVar("_Answer")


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
