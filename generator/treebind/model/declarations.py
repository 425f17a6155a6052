"""C++ declarations, with names resolved and redeclarations merged."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from treebind.base.diagnostics import Location
from treebind.base.once import cached_property
from treebind.model.types import Named, Type

Access = Literal["public", "protected", "private"]
Constant = bool | int | float | str


class Expression(Struct, frozen=True):
    """A default argument or an initialiser."""

    text: str
    """As written, after macro expansion, with normalised spacing. A brace list keeps its braces."""
    code: str | None = None
    """The same with every name qualified, valid at global scope; None if it names something that is not public."""
    value: Constant | None = None
    """The value of a constant arithmetic, enum, character (as an int) or string expression."""
    null: bool = False
    """Whether it is `nullptr` or `NULL`, cast or not."""


class Doc(Struct, frozen=True):
    """A doc comment, or a plain comment directly above or beside a declaration."""

    text: str = ""
    """Readable prose with no comment markers and no `@treebind` lines."""
    directions: tuple[tuple[str, Literal["in", "out", "inout"]], ...] = ()
    """Doxygen's `@param[in]`, `[out]` and `[in,out]` tags, by parameter name."""
    rules: tuple[str, ...] = ()
    """What follows `@treebind` on each line that has it."""


class TemplateParameter(Struct, frozen=True):
    name: str
    kind: Literal["type", "value", "template"]
    pack: bool = False
    default: str | None = None


class Declared(Struct, frozen=True, kw_only=True, dict=True):
    """What every declaration has."""

    name: str
    """Qualified, as `parse --format list` prints it. A constructor is `ns::A::A`."""
    scope: str
    """The qualified name of the enclosing namespace or class; empty at global scope."""
    location: Location
    """`file` is the absolute path."""
    access: Access = "public"
    doc: Doc = Doc()
    deprecated: str | None = None
    """The message, possibly empty, if it is deprecated."""
    attributes: tuple[str, ...] = ()
    template: tuple[TemplateParameter, ...] | None = None
    """None unless it is a template. Empty for an explicit specialisation."""
    guesses: tuple[str, ...] = ()
    """What had to be guessed to read it, such as an undefined export macro."""

    @cached_property
    def simple_name(self) -> str:
        return self.name[len(self.scope) + 2 :] if self.scope else self.name


class Parameter(Struct, frozen=True):
    name: str
    """Empty if no declaration names it."""
    type: Type
    default: Expression | None = None
    attributes: tuple[str, ...] = ()


class MacroCall(Struct, frozen=True):
    function: str
    arguments: tuple[int | None, ...]
    """For each, the macro's parameter that it is, if it is no more than that."""
    is_returned: bool = False


class MacroBody(Struct, frozen=True):
    """What the expansion of a function-like macro does with its parameters, which go by their positions."""

    calls: tuple[MacroCall, ...] = ()
    tested: tuple[int, ...] = ()
    """Those whose truth is tested before any other use."""
    divisors: tuple[int, ...] = ()
    operands: tuple[int, ...] = ()
    """The integers that only take part in arithmetic, which can overflow."""
    takes_reals: bool = False
    """Whether it means as much for real numbers."""
    is_real_form: bool = False


class Function(Declared, frozen=True, kw_only=True):
    """A function or member function. Operators are named `operator+`, `operator()`, `operator bool`."""

    kind: Literal["function", "method", "constructor", "destructor", "conversion"]
    result: Type
    parameters: tuple[Parameter, ...] = ()
    variadic: bool = False
    const: bool = False
    volatile: bool = False
    ref_qualifier: Literal["", "&", "&&"] = ""
    static: bool = False
    virtual: bool = False
    """Whether it says `virtual`, `override` or `final`. It may also be virtual by overriding silently."""
    pure: bool = False
    final: bool = False
    explicit: bool = False
    noexcept: bool = False
    """Also true for `throw()` and for a `noexcept(...)` that is not known to be false."""
    constexpr: bool = False
    consteval: bool = False
    deleted: bool = False
    defaulted: bool = False
    defined: bool = False
    """Whether a header gives it a body, here or in a redeclaration."""
    extern_c: bool = False
    cuda: frozenset[Literal["host", "device", "global"]] = frozenset()
    written_name: str | None = None
    """The simple name in the source, if an object-like macro renamed it (`cuCtxCreate` for `cuCtxCreate_v4`)."""
    invalid: str = ""
    """For a member of a template's instance, why no call of it can compile, if that is certain."""
    macro: MacroBody | None = None
    """Set if it is a function-like macro, whose types were worked out from its expansion."""


class Variable(Declared, frozen=True, kw_only=True):
    """A field, a static member or a variable. A `constexpr` one has a const type, and `auto` is deduced if possible."""

    kind: Literal["field", "variable"]
    type: Type
    initializer: Expression | None = None
    static: bool = False
    constexpr: bool = False
    extern: bool = False
    inline: bool = False
    mutable: bool = False
    thread_local: bool = False
    bit_field: bool = False
    bit_width: int | None = None
    in_union: bool = False
    """Whether it shares storage: it is in a union, or is lifted out of an anonymous one."""
    cuda: frozenset[Literal["device", "constant", "shared", "managed"]] = frozenset()


class Enumerator(Declared, frozen=True, kw_only=True):
    value: int | None
    text: str = ""
    """The initialiser as written, after macro expansion."""


class Enum(Declared, frozen=True, kw_only=True):
    """An enum named only by a typedef takes that name. With `unnamed`, `name` is the scope's and means nothing."""

    scoped: bool = False
    unnamed: bool = False
    underlying: Type | None = None
    enumerators: tuple[Enumerator, ...] = ()
    complete: bool = True
    """False if every header only declares it, as in `enum class E : int;`."""


class Alias(Declared, frozen=True, kw_only=True):
    target: Type


class Using(Declared, frozen=True, kw_only=True):
    """A using-declaration. `using Base::Base` inherits constructors."""

    source: Type | None
    """The class it names a member of; None if it names a namespace's member."""
    target: str
    """The qualified name of what it brings in."""
    constructors: bool = False


class Base(Struct, frozen=True):
    type: Type
    access: Access
    virtual: bool = False


class Record(Declared, frozen=True, kw_only=True):
    """A class, struct or union. One named only by a typedef takes that name.

    In `struct { int x; } f;` the record is `unnamed` and has the field's name, which is also its `Named` type's.
    """

    key: Literal["class", "struct", "union"]
    complete: bool = True
    unnamed: bool = False
    final: bool = False
    bases: tuple[Base, ...] = ()
    members: tuple[Declaration, ...] = ()
    """In order, of every access. A nested class that is defined outside is here too."""
    friends: tuple[Function, ...] = ()
    """Friend functions. Their scope is the enclosing namespace."""
    instance: Named | None = None
    """The type that it is, if it is an explicit specialisation or came from `Model.record`."""

    @cached_property
    def as_type(self) -> Named:
        return self.instance or Named(self.name)

    @cached_property
    def fields(self) -> tuple[Variable, ...]:
        """Its own variables that are not static."""
        return tuple(each for each in self.members if isinstance(each, Variable) and not each.static)

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        return tuple(each for each in self.members if isinstance(each, Function))

    def members_named(self, name: str) -> Sequence[Declaration]:
        return self._by_name.get(name, ())

    @cached_property
    def _by_name(self) -> dict[str, list[Declaration]]:
        found: dict[str, list[Declaration]] = {}
        for member in self.members:
            found.setdefault(member.simple_name, []).append(member)
        return found


class Macro(Declared, frozen=True, kw_only=True):
    """An object-like macro of an input that is still defined at the end and evaluates to a number or a string."""

    value: Constant


class PointerMacro(Macro, frozen=True, kw_only=True):
    """One that casts a number to a function pointer. `value` is its expansion."""

    type: Type


class FunctionMacro(Macro, frozen=True, kw_only=True):
    """A function-like macro that cannot be read as a `Function`. `value` is all that follows its name."""

    why: str


class Unreadable(Declared, frozen=True, kw_only=True):
    """A span that looks like a declaration and could not be read. `name` is a best guess."""

    why: str
    objective_c: bool = False


Declaration = Function | Variable | Enum | Alias | Using | Record | Macro | Unreadable
