"""The plan for one call: what Python passes, what C++ is given, and what comes back."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, field

from treebind.base.once import cached_property
from treebind.config.rules import Rule
from treebind.contracts.contract import Contract, value_of
from treebind.contracts.facets import RESULT, Null, Subject
from treebind.contracts.pointers import Indirection
from treebind.lower.context import Context
from treebind.lower.naming import cased, unique
from treebind.lower.types.conversion import Conversion
from treebind.model.declarations import Function
from treebind.model.types import Type
from treebind.plan.actions import Action
from treebind.plan.expressions import Expression, Local
from treebind.plan.wires import Wire
from treebind.rules.rulebook import lists, parameter_name
from treebind.surface.items import Value
from treebind.surface.types import PyType

Holds = Literal["", "reference", "pointer", "handle", "view", "smart", "data", "callback"]
"""What C++ could go on pointing to: an object, an opaque handle, what a by-value handle sees, or Python's own."""

RESERVED_NAMES = frozenset({"self", "result", "py", "tb", "std", "override", "item", "from_python"})


class Input(Struct, frozen=True, kw_only=True):
    name: str
    local: Local
    wire: Wire
    type: PyType
    rank: tuple[int, ...]
    holds: Holds = ""
    unconverted: bool = False
    is_keyword: bool = False
    default: Value | None = None
    default_code: Expression | None = None
    start: tuple[Value, Expression] | None = None
    """For a variable that may be only an output, the zero that it can start as."""
    omitted_call: bool = False
    """Whether leaving it out means calling with fewer arguments, because its default cannot be named from outside."""

    @property
    def is_optional_variable(self) -> bool:
        return self.start is not None and self.default is not None


class Output(Struct, frozen=True):
    expression: Expression
    type: PyType
    borrows: bool = False
    views_data: bool = False
    is_instance: bool = False
    is_owned: bool = False
    """Whether Python releases the pointer that it comes from."""


class Step(Struct, frozen=True, kw_only=True):
    """What becomes of one C++ parameter, or of a pointer together with its length."""

    kind: Literal["value", "object", "buffer", "array", "output", "inout", "hidden", "receiver"]
    index: int
    arguments: Mapping[int, Expression]
    """What is passed for each parameter that it covers. One that has none keeps its default."""
    conversion: Conversion | None = None
    input: Input | None = None
    output: Output | None = None
    size: Expression | None = None
    """How many items its array has, for other arrays that share the length."""
    end: int | None = None
    """The parameter that points past its last item."""
    before: tuple[Action, ...] = ()
    checks: tuple[Action, ...] = ()
    """These follow every step's `before`, and so may use what is `Passed` for any parameter."""
    after: tuple[Action, ...] = ()
    guesses: tuple[str, ...] = ()
    is_converted: bool = False
    """Whether a rule's function stands between the input and the parameter."""


class Call(Struct, dict=True):
    """A function that is being bound, and the names of its parameters."""

    context: Context
    function: Function
    rule: Rule
    result_views_data: bool = False
    """Whether the result may point to converted arguments."""
    result_borrows: bool = False
    names: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        is_member = self.function.kind != "function"
        for index in range(len(self.function.parameters)):
            written = parameter_name(self.function, index)
            name = cased(written.lstrip("_") if written.startswith("__") else written, self.rule, self.context.settings)
            self.names.append(unique(name, {*self.names, *["self"] * is_member}))
            self.variables.append(unique(written, RESERVED_NAMES | {*self.variables, self.function.simple_name}))

    @cached_property
    def contract(self) -> Contract:
        return self.context.contracts.of(self.function)

    @cached_property
    def pointers(self) -> dict[Subject, Indirection]:
        return self.context.contracts.scene.pointers(self.function)

    def listed(self, names: tuple[str, ...] | bool | None, index: int) -> bool:
        return lists(names, parameter_name(self.function, index))

    def input(self, index: int, wire: Wire, type_: PyType, rank: tuple[int, ...], holds: Holds = "") -> Input:
        return Input(name=self.names[index], local=self.local(index), wire=wire, type=type_, rank=rank, holds=holds)

    def local(self, index: int, purpose: str = "") -> Local:
        """The parameter's variable, or with a `purpose` one that goes with it."""
        if not purpose:
            return Local(self.variables[index])
        return Local(unique(f"{self.variables[index]}_{purpose}", {*self.variables}))

    def is_nullable(self, index: int) -> bool:
        return value_of(self.contract[index].null) is Null.ALLOWED

    def takes_null(self, index: int) -> bool:
        """Whether the module's `NULL` may stand for it, since nothing is known."""
        return self.contract[index].null is None and "global" not in self.function.cuda

    def is_kept(self, index: int) -> bool:
        kept = value_of(self.contract[index].kept)
        return kept is not None and kept.by is not None

    def is_given_up(self, index: int) -> bool:
        fate = value_of(self.contract[index].fate)
        return fate is not None and fate.is_given_up

    def is_address(self, subject: Subject, type_: Type) -> bool:
        """Whether a rule converts a pointer that is handed out, or passes it as a number."""
        rule, name = (
            self.context.rules.of_type(type_),
            "return" if subject == RESULT else parameter_name(self.function, subject),
        )
        return bool(rule.caster) or rule.address is True or lists(self.rule.address, name)
