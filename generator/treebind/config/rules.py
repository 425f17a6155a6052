"""The rule language. A key that a rule does not set is None; where rules overlap, the later one wins key by key."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from treebind.diagnostics import Location

Names = tuple[str, ...]
"""Parameter names or globs. `return` names the result where that makes sense."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    """Turns a failing result into an exception. Each field but `exception` is C++ in which `{}` is the result."""

    ok: str
    message: str | None = None
    code: str | None = None
    name: str | None = None
    exception: str = "Error"
    pending: str | None = None
    """If set, the function returns a bool: true for `ok`, false for this, and an exception otherwise."""
    keep: bool = False
    """Whether a result that is `ok` is returned too."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Caster:
    """Converts a type through the C++ type `via`, with `load` and `cast`, or by a type caster in `header`."""

    python: str
    accepts: str | None = None
    via: str | None = None
    load: str | None = None
    cast: str | None = None
    header: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Holder:
    get: str = "{}.get()"


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextManager:
    enter: str | None = None
    exit: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Pickle:
    get: str
    set: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    match: tuple[str, ...] = ()
    optional: bool = False
    location: Location | None = None

    exclude: bool | None = None
    include: bool | None = None
    rename: str | None = None
    naming: Literal["as_written", "snake_case"] | None = None
    strip_prefix: Names | None = None
    property: bool | None = None

    input: Names | None = None
    output: Names | None = None
    inout: Names | None = None
    array: Mapping[str, str | int] | None = None
    address: Names | bool | None = None
    nullable: Names | None = None
    keyword_only: str | None = None
    bytes: bool | None = None
    fixed: Mapping[str, str] | None = None
    """Parameters that leave the signature, each with the C++ expression that is passed instead."""

    owned: bool | None = None
    consumes: Names | None = None
    keep_alive: Names | None = None
    holder: Holder | None = None
    release_gil: bool | None = None
    status: Status | Literal[False] | None = None

    context_manager: ContextManager | None = None
    pickle: Pickle | None = None
    dict: bool | None = None
    strings: bool | None = None
    caster: Caster | None = None
    tensor: Literal["any", "numpy"] | None = None
    dlpack: bool | None = None
    integer_handle: bool | None = None
    """On an opaque handle's type: it converts to and from int."""
    instantiate: Mapping[str, str] | None = None
    shared: bool | None = None
