"""Python types as trees."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Plain:
    """A type from outside the module: `str`, `None`, `list[...]`, `collections.abc.Sequence[...]`.

    Names other than builtins are dotted in full. `tuple` with the last argument `Plain("...")` has any length.
    """

    name: str
    args: tuple[PyType, ...] = ()
    length: int | None = None
    """For a sequence that must have just so many items."""


@dataclass(frozen=True, slots=True)
class Integer:
    """An `int` within the range of a C++ type."""

    bits: int
    signed: bool


@dataclass(frozen=True, slots=True)
class Real:
    """A `float` held in so many bits."""

    bits: int


@dataclass(frozen=True, slots=True)
class Own:
    """A class or enum of this module, by its path below the package: `("tiles", "Cache", "Entry")`."""

    path: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Union:
    options: tuple[PyType, ...]


@dataclass(frozen=True, slots=True)
class Callback:
    parameters: tuple[PyType, ...]
    result: PyType


@dataclass(frozen=True, slots=True)
class Choice:
    """One of these strings."""

    values: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Buffer:
    """An object with the buffer protocol whose items have the C++ type `element` (`void` for any)."""

    element: str
    writable: bool


@dataclass(frozen=True, slots=True)
class Tensor:
    """An object with `__dlpack__` or `__cuda_array_interface__`, of the C++ type `element` (`void` for any)."""

    element: str = "void"
    writable: bool = False


@dataclass(frozen=True, slots=True)
class Written:
    """A type expression from the configuration. Dotted names need importing, and bare ones may be the module's."""

    text: str


PyType = Plain | Integer | Real | Own | Union | Callback | Choice | Buffer | Tensor | Written

NONE = Plain("None")
BOOL = Plain("bool")
INT = Plain("int")
STR = Plain("str")
BYTES = Plain("bytes")
OBJECT = Plain("object")


def union(*options: PyType) -> PyType:
    """A flat union with no repeats and `None` last, or the only option."""
    flat = dict.fromkeys(item for o in options for item in (o.options if isinstance(o, Union) else (o,)))
    ordered = tuple(sorted(flat, key=lambda option: option == NONE))
    return ordered[0] if len(ordered) == 1 else Union(ordered)
