"""What a function may do, and must do, to each of its arguments, and what it gives back."""

from __future__ import annotations

from enum import Enum, auto
from typing import Literal

from msgspec import Struct, field

from treebind.analysis.bodies.catalog import Entry
from treebind.analysis.bodies.values import At, Certainty, Field
from treebind.base.diagnostics import Location


class Use(Enum):
    READS = auto()
    """Before it has written."""
    REREADS = auto()
    """Perhaps only what it wrote itself."""
    WRITES = auto()
    REACHES = auto()
    """The detail is a `Reach`."""
    INDEXES = auto()
    """Uses an object of its type that is not the first."""
    SCANS = auto()
    """Goes on until it finds a zero."""
    TESTS = auto()
    NEEDS = auto()
    """Uses it where it may be null."""
    ESCAPES = auto()
    """Anything may happen to it."""
    BLURS = auto()
    """It is not kept, but how it is used is not known."""
    DESTROYS = auto()
    """The detail is the release function."""
    ADOPTS = auto()
    KEEPS = auto()
    """The detail is a `Keeping`."""
    COUNTS_UP = auto()
    COUNTS_DOWN = auto()
    """The detail of these two is the field's name, or None for a plain integer."""
    LAUNCHES = auto()
    """Gives it to a CUDA kernel."""
    SWITCHES = auto()
    """Branches on this number."""
    EMPTIES = auto()
    LOSES = auto()
    """The detail is a `Loss`."""
    RUNS_ON = auto()
    """Indexes it with a counter that nothing holds back."""
    # The rest are about the pointers in it. The detail is their `Via`.
    USES_INNER = auto()
    MOVES_INNER = auto()
    """To another place in the same object."""
    SHARES_INNER = auto()
    FREES_INNER = auto()
    """The detail is the `Via` and the release function."""
    KEEPS_INNER = auto()
    """Another object is given them. The detail is the `Via` and a `Keeping`."""

    __hash__ = object.__hash__  # An enum's own is written in Python.


class Reach(Struct, frozen=True, gc=False):
    """How many bytes from the start. Zero stands for one object of whatever type, and None for any number."""

    size: frozenset[tuple[tuple[int | str, ...], int]] | None
    positive: frozenset[int] = frozenset()
    """The parameters that are known to be above zero there."""


class Keeping(Struct, frozen=True, gc=False):
    keeper: At
    """The place that is given the pointer."""

    @property
    def field(self) -> Field | None:
        return self.keeper.field or (self.keeper.via.last if self.keeper.via else None)


Way = Literal["removes", "replaces", "moves"]


class Loss(Struct, frozen=True, gc=False):
    """Objects of a class that it holds may go: some of many, one that is held alone, or all to other addresses."""

    way: Way
    name: str


class Effect(Struct, frozen=True, gc=False):
    use: Use
    root: int
    detail: object = None


DESTRUCTOR_CALL = "its destructor is called"


class Sight(Struct, frozen=True):
    """Where something was seen, in this function or in one that it calls."""

    entry: Entry
    row: int
    why: str = ""

    @property
    def place(self) -> Location:
        return self.entry.locate(self.row)


class Made(Struct, frozen=True):
    """An object that nothing but the caller will point to, or one more reference to a counted one."""

    release: str
    """Empty or `UNTOLD` if not known, and `TEMPORARY` for an object that is returned by value."""
    counter: str = ""
    """For a reference, the field that counts them."""
    holds: frozenset[tuple[str, At]] = frozenset()
    """The caller's pointers in it, by field."""
    ends_in_null: bool = False
    owns_items: bool = False


TEMPORARY = "(none)"
UNTOLD = "?"
"""Comes before the name of a function that is only declared to allocate."""
Results = frozenset[At | Made]


class Summary(Struct, frozen=True):
    returns: bool = False
    """As it stands, it is that of a function that does nothing and never returns, from which recursion starts."""
    effects: dict[Effect, Sight] = field(default_factory=dict)
    certain: frozenset[Certainty] = frozenset()
    result: Results = frozenset()
    gives: dict[int, Results] = field(default_factory=dict)
    """What each pointer to a pointer may be given."""
    made_at: Sight | None = None
    pairings: frozenset[tuple[str, str]] = frozenset()
    """How it releases what an `UNTOLD` allocator gives."""
    takes_out: bool = False
    """Whether it takes its result out of the place that held it."""

    def says_the_same(self, other: Summary) -> bool:
        mine, theirs = ((s.returns, s.effects.keys(), s.certain, s.result, s.gives) for s in (self, other))
        return mine == theirs
