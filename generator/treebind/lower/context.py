"""What every lowering rule may consult."""

from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from treebind.analysis.hierarchy import Hierarchy
from treebind.analysis.traits import TraitTable
from treebind.base.diagnostics import Location
from treebind.base.structs import replace
from treebind.config.rules import Rule
from treebind.config.settings import Settings
from treebind.contracts.device_memory import DeviceMemory
from treebind.contracts.table import Contracts
from treebind.lower.classes.initial_values import InitialValues
from treebind.lower.lending import Lending
from treebind.lower.namespaces import Namespaces
from treebind.lower.objective_c import ObjectiveC
from treebind.lower.registry import Entry, Registry
from treebind.lower.report import Report, origin
from treebind.lower.skip import Skip
from treebind.lower.types.conversion import Conversion
from treebind.lower.waiting import Waiting
from treebind.model.declarations import Declared, Enumerator, Function, Record, Unreadable
from treebind.model.types import Named, Type
from treebind.model.unit import Model
from treebind.plan.expressions import Static
from treebind.plan.table import Plans
from treebind.plan.types import Needs, TypePlan
from treebind.rules.rulebook import Rulebook
from treebind.surface.items import Origin


class StatusException(Struct, frozen=True):
    name: str
    tag: Type
    """The C++ type that the Python class is filed under."""
    attributes: set[str]


class EnumMember(Struct, frozen=True):
    name: str
    value: Static
    enumerator: Enumerator


class Context(Struct, frozen=True):
    model: Model
    settings: Settings
    rules: Rulebook
    hierarchy: Hierarchy
    traits: TraitTable
    contracts: Contracts
    namespaces: Namespaces
    types: Registry
    report: Report
    left_out: Mapping[Origin, str]
    objective_c: ObjectiveC
    range_functions: list[Function]
    """The inputs' free `begin` and `end` functions."""
    device_memory: DeviceMemory
    lending: Lending
    waiting: Waiting
    initial_values: InitialValues
    plans: Plans = field(default_factory=Plans)
    casters: dict[str, TypePlan] = field(default_factory=dict)
    """Types that a rule converts, by the key that `needs` uses."""
    statuses: dict[str, StatusException] = field(default_factory=dict)
    """The exception classes that `status` rules raise, likewise."""
    conversions: dict[Type, Conversion] = field(default_factory=dict)
    function_constants: set[str] = field(default_factory=set)
    """The identities of the function types that constants, variables and results point to."""
    implicit_sources: dict[str, list[Conversion]] = field(default_factory=dict)
    anchors: dict[Named, tuple[str, ...]] = field(default_factory=dict)
    enum_members: dict[str, list[EnumMember]] = field(default_factory=dict)

    @staticmethod
    def of(contracts: Contracts, populated: Iterable[str], left_out: Mapping[Origin, str]) -> "Context":
        scene = contracts.scene
        model, settings, rules = scene.model, scene.settings, scene.rules
        namespaces = Namespaces(model, settings, rules, populated)
        return Context(
            model,
            settings,
            rules,
            scene.hierarchy,
            scene.traits,
            contracts,
            namespaces,
            Registry(model, settings, rules, namespaces),
            Report(model.inputs, contracts),
            left_out,
            ObjectiveC(model),
            [f for f in model.declarations if isinstance(f, Function) and f.simple_name in ("begin", "end")],
            DeviceMemory(model, rules, scene.hierarchy, contracts.of),
            Lending(contracts),
            Waiting(model, settings),
            InitialValues(model),
        )

    def including(self, header: str) -> Needs:
        """What code needs that uses a header."""
        self.casters[f"include:{header}"] = TypePlan(include=header)
        return frozenset({f"include:{header}"})

    def instance_of(self, entry: Entry) -> str:
        """Its key, if the compiler checks the class's members only when they are used."""
        if not isinstance(entry.declaration, Record):
            return ""
        lineage = (entry.record, *(base for _, base in self.hierarchy.ancestors(entry.record)))
        return entry.key if any(each.instance for each in lineage) else ""

    def within(self, instance: str, source: Origin) -> Origin:
        """The origin of a member of an instance. Raises `Skip` if the compiler has refused it there."""
        source = replace(source, instance=instance)
        if message := self.left_out.get(source) or self.left_out.get(replace(source, location=Location(""))):
            raise Skip("invalid-instance", f"it is not valid in `{instance}`: {message}", "exclude = true")
        return source

    def admit(self, declaration: Declared) -> Rule:
        """The declaration's rule. Raises `Skip` if nothing of any kind is to be made of it."""
        rule = self.rules.of(declaration)
        if rule.exclude:
            raise Skip("excluded", "a rule excludes it", "include = true", intended=True)
        if isinstance(declaration, Unreadable):
            raise Skip("objective-c" if declaration.objective_c else "unreadable", declaration.why)
        if self.left_out and (message := self.left_out.get(origin(declaration))):
            raise Skip("compile-error", message, "exclude = true")
        return rule
