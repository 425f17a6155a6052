"""Types, reduced to what decides how a value carries pointers."""

from __future__ import annotations

from enum import Enum, auto

from msgspec import Struct

from treebind.analysis.bodies import sums
from treebind.analysis.bodies.sums import Sum
from treebind.model.queries import INTEGERS, REALS


class Form(Enum):
    UNKNOWN = auto()
    VOID = auto()
    NUMBER = auto()
    POINTER = auto()
    REFERENCE = auto()
    ARRAY = auto()
    FUNCTION = auto()
    CLASS = auto()
    OWNER = auto()
    """A smart pointer."""
    VIEW = auto()
    """A `string_view` or the like, which is a pointer with a length."""
    STRING = auto()
    CONTAINER = auto()
    STREAM = auto()

    __hash__ = object.__hash__  # An enum's own is written in Python.


class Kind(Struct, frozen=True):
    form: Form
    name: str = ""
    inner: tuple[Kind, ...] = ()
    """What it points to, or a standard type's arguments."""
    is_const: bool = False
    length: int | None = None

    @property
    def target(self) -> Kind:
        return self.inner[0] if self.inner else UNKNOWN_KIND

    @property
    def referent(self) -> Kind:
        return self.target if self.form is Form.REFERENCE else self

    @property
    def points(self) -> bool:
        return self.form in _POINTING

    @property
    def is_object(self) -> bool:
        """Whether a value of it is known by its address."""
        return self.form in _OBJECTS

    @property
    def size(self) -> Sum | None:
        """In bytes. A size that is not known is a symbol, which cancels when bytes become items again."""
        if self.form is Form.ARRAY:
            return sums.product(sums.constant(self.length), self.target.size) if self.length else None
        if known := 1 if self.form is Form.VOID else 8 if self.form is Form.POINTER else _BYTES.get(self.name):
            return sums.constant(known)
        return sums.symbol(self.name) if self.name else None

    @property
    def outline(self) -> tuple[object, ...]:
        """Equal for the type of a parameter in two declarations of one function."""
        form = Form.POINTER if self.form is Form.ARRAY else self.form
        return form, self.name.rpartition("::")[2], tuple((each.outline, each.is_const) for each in self.inner)


_POINTING = frozenset({Form.POINTER, Form.OWNER, Form.VIEW})
_OBJECTS = frozenset({Form.CLASS, Form.STRING, Form.CONTAINER, Form.STREAM})
_BYTES = {"char": 1, "char8_t": 1, "bool": 1, "char16_t": 2, "char32_t": 4, "wchar_t": 4}
_BYTES |= {name: width.bits // 8 for name, width in INTEGERS.items()} | {n: bits // 8 for n, bits in REALS.items()}
UNKNOWN_KIND = Kind(Form.UNKNOWN)
NUMBER_KIND = Kind(Form.NUMBER)
CHARACTER = Kind(Form.NUMBER, "char")
VOID_KIND = Kind(Form.VOID)


def pointer_to(kind: Kind) -> Kind:
    return Kind(Form.POINTER, inner=(kind,))


def is_arithmetic(name: str) -> bool:
    return name in _BYTES
