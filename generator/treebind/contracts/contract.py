"""A contract: the facets of each parameter, result and pointer field, each with the evidence for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

from treebind.base.diagnostics import Location
from treebind.contracts.facets import (
    RECEIVER,
    RESULT,
    Closure,
    Direction,
    Extent,
    Fate,
    Kept,
    Loses,
    Memory,
    Null,
    Owner,
    Stored,
    Subject,
    UpTo,
    Value,
    sizes_of,
    subjects_in,
)

_Value = TypeVar("_Value")
_Value_co = TypeVar("_Value_co", covariant=True)


class Strength(IntEnum):
    """The kinds of evidence, strongest first."""

    RULE = 1
    DECLARATION = 2
    BODY = 3
    DOCUMENTATION = 4
    NAME = 5


class Evidence(Struct, frozen=True):
    strength: Strength
    why: str
    """What was seen, as it would follow a colon: `stored in a unique_ptr`."""
    place: Location | None = None

    @property
    def is_guess(self) -> bool:
        return self.strength is Strength.NAME


class Claim(Struct, frozen=True):
    """One observation. The type of its value says which facet it is about."""

    subject: Subject
    value: Value
    evidence: Evidence


class Fact(Struct, Generic[_Value_co], frozen=True):
    value: _Value_co
    evidence: Evidence


def value_of(fact: Fact[_Value] | None) -> _Value | None:
    return fact.value if fact else None


class Facets(Struct, frozen=True, kw_only=True):
    """What is known of one pointer or reference. None is unknown."""

    direction: Fact[Direction] | None = None
    extent: Fact[Extent] | None = None
    stored: Fact[Stored] | None = None
    null: Fact[Null] | None = None
    owner: Fact[Owner] | None = None
    """Of a result, or of the pointer that an output is given."""
    kept: Fact[Kept] | None = None
    fate: Fact[Fate] | None = None
    loses: Fact[Loses] | None = None
    memory: Fact[Memory] | None = None
    closure: Fact[Closure] | None = None

    def known(self) -> Iterator[tuple[str, Fact[Any]]]:
        """Each facet that has a value, with its name."""
        return ((name, fact) for name in self.__struct_fields__ if (fact := getattr(self, name)))


UNKNOWN = Facets()


class Conflict(Struct, frozen=True):
    """A declaration and a body that disagree. The declaration wins."""

    winner: Claim
    loser: Claim


class Contract(Struct, frozen=True):
    """Index it with a parameter's position, `RESULT` or `RECEIVER`."""

    subjects: Mapping[Subject, Facets] = field(default_factory=dict)
    conflicts: tuple[Conflict, ...] = ()

    def __getitem__(self, subject: Subject) -> Facets:
        return self.subjects.get(subject, UNKNOWN)

    @property
    def result(self) -> Facets:
        return self.subjects.get(RESULT, UNKNOWN)

    @property
    def receiver(self) -> Facets:
        return self[RECEIVER]

    def measures(self) -> set[Subject]:
        """The parameters that some extent mentions."""
        return {each for facets in self.subjects.values() for each in _measures_of(facets)}

    def measured_by(self, measure: Subject) -> list[Subject]:
        """The pointers whose extent, or the extent of what they are given, mentions a parameter."""
        return sorted(subject for subject, facets in self.subjects.items() if measure in _measures_of(facets))


def _measures_of(facets: Facets) -> Iterator[Subject]:
    for extent in (value_of(facets.extent), facets.stored.value.extent if facets.stored else None):
        if isinstance(extent, UpTo):
            yield extent.end
        elif extent is not None:
            yield from subjects_in(*sizes_of(extent))
