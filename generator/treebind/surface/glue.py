"""How C++ implements each item of the surface. Templates lay these pieces out, and decide nothing."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, field

Needs = frozenset[str]
"""Keys of `ModuleGlue.types`: the types whose definitions and casters some code relies on."""


class Lambda(Struct, frozen=True):
    parameters: tuple[str, ...]
    statements: tuple[str, ...]


class Ties(Struct, frozen=True, kw_only=True):
    """What a call does to lifetimes, by the index of the lambda's parameter. See `lifetimes.h`."""

    borrowed: tuple[int, ...] = ()
    retained: tuple[int, ...] = ()
    retainer: int | Literal["result", "forever"] = 0
    replaces: bool = False
    freed: tuple[int, ...] = ()


class CallGlue(Struct, frozen=True, kw_only=True):
    code: Lambda
    role: Literal["function", "method", "operator", "constructor"]
    defaults: tuple[str | None, ...] = ()
    """For each Python parameter, C++ that gives its default as a `PyObject*`."""
    unconverted: frozenset[str] = frozenset()
    """Parameters that must not be converted implicitly: integers, and objects that the callee may change."""
    ties: Ties = Ties()
    needs: Needs = frozenset()


class AttributeGlue(Struct, frozen=True, kw_only=True):
    kind: Literal["property", "variable", "constant"]
    """A property belongs to instances. A variable is read from C++ each time, and a constant once."""
    value: str = ""
    get: Lambda | None = None
    get_ties: Ties = Ties()
    set: Lambda | None = None
    set_ties: Ties = Ties()
    needs: Needs = frozenset()


class EnumGlue(Struct, frozen=True, kw_only=True):
    key: str
    cpp: str
    kind: Literal["Enum", "IntEnum", "IntFlag", "ScopedFlag", "Strings"]
    enumerators: tuple[tuple[str, str, str], ...]
    """The Python name, C++ name and doc of each."""


class Override(Struct, frozen=True, kw_only=True):
    """A virtual method of a trampoline."""

    declaration: str
    python_name: str
    to_python: tuple[str, ...]
    """Calls the Python override, and returns. Empty for a pure method that Python cannot implement."""
    otherwise: str
    noexcept: bool = False


class ClassGlue(Struct, frozen=True, kw_only=True):
    key: str
    cpp: str
    bases: tuple[str, ...] = ()
    """C++ classes, or for an exception C++ that gives each base's Python type."""
    options: tuple[str, ...] = ()
    trampoline: str | None = None
    overrides: tuple[Override, ...] = ()
    statements: tuple[str, ...] = ()
    """What else sets the class up. It is `scope` there."""
    needs: Needs = frozenset()


class TypeGlue(Struct, frozen=True, kw_only=True):
    """What a source file must declare before it can pass a type."""

    kind: Literal["class", "enum", "dict", "via", "tensor", "holder", "kernel", "none"]
    cpp: str = ""
    file: str = ""
    """The header that defines it."""
    argument_files: frozenset[str] = frozenset()
    """The headers that define its template arguments."""
    include: str | None = None
    values: Mapping[str, object] = field(default_factory=dict)
    """What the template for this kind reads."""
    needs: Needs = frozenset()


CudaSources = Literal["host", "kernels", "device"]
"""How much of a module nvcc must compile: nothing, the kernels' addresses, or all. See `lower/kernel_sources.py`."""


class ModuleGlue(Struct, frozen=True, kw_only=True):
    types: Mapping[str, TypeGlue]
    type_order: tuple[tuple[str, ...], ...]
    """The paths of the classes and enums, each after its bases and its enclosing class."""
    string_enums: tuple[EnumGlue, ...]
    roots: tuple[str, ...]
    """The headers to include, in order."""
    roots_of: Mapping[str, tuple[str, ...]]
    """For each header that declares something in use, the roots that make it visible."""
    hiding_macros: tuple[str, ...] = ()
    """Macros that the headers leave defined under a name that the bindings use."""
    uses_cuda_qualifiers: bool = False
    cuda: CudaSources | None = None
