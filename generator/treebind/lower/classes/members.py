"""A class and its members."""

from collections.abc import Sequence
from contextlib import suppress

from treebind.analysis.hierarchy import functions_of
from treebind.analysis.traits import reads_only, self_parameter
from treebind.base.structs import replace
from treebind.lower.calls.binding import bind_call, check_callable
from treebind.lower.calls.functions import add_function
from treebind.lower.calls.statements import Site
from treebind.lower.classes import inheritance, protocols, ruled_protocols
from treebind.lower.classes.aggregates import add_value_habits
from treebind.lower.classes.attributes import lower_variable
from treebind.lower.classes.buffers import add_buffer
from treebind.lower.classes.container_bases import python_members
from treebind.lower.classes.ignored_overrides import ignored_overrides
from treebind.lower.classes.iteration import add_iteration, add_iteration_by_index
from treebind.lower.classes.operators import FreeOperator, add_free_operator, add_operator, is_size
from treebind.lower.classes.overrides import override_name, plan_overriding
from treebind.lower.classes.pointer_fields import add_bytes
from treebind.lower.classes.properties import add_properties
from treebind.lower.context import Context
from treebind.lower.module.constants import add_unnamed_enum
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip, needless
from treebind.lower.types import implicit
from treebind.model import declarations as cpp
from treebind.model.queries import builtin_name, pointee, symbol_of
from treebind.model.types import Builtin, Named, Pointer, Reference, qualified, unqualified
from treebind.plan.classes import ClassPlan, ConvertFrom, ConvertFromText, ExportBuffer, Option, Setup
from treebind.plan.expressions import ConversionTo, SizedText
from treebind.plan.wires import ByReference, Direct, Wire
from treebind.surface.items import Class, Habits
from treebind.surface.types import Own


def _options(context: Context, entry: Entry, has_bases: bool) -> tuple[Option, ...]:
    flags: dict[Option, bool] = {
        "shared": bool(entry.rule.shared),
        "offset_base": has_bases and inheritance.has_offset_base(context, entry.record),
        "final": entry.record.final,
        "destroy_without_gil": bool(entry.rule.release_gil),
    }
    return tuple(flag for flag, is_set in flags.items() if is_set)


def _as_value(wire: Wire) -> Wire:
    """The wire with no reference and no `const`, as an implicit conversion loads it."""
    match wire:
        case ByReference(inner):
            return inner
        case Direct(Pointer(target)):
            return Direct(Pointer(unqualified(target)))
        case _:
            return wire


def lower_opaque(context: Context, entry: Entry, scope: Scope, available: set[str]) -> Class:
    """A handle, or a class from another header: it can be passed on, and has no members."""
    record = entry.record
    bases = [base for base in inheritance.python_bases(context, record, ("class", "opaque")) if base.key in available]
    if entry.kind == "handle" and entry.rule.integer_handle:
        ruled_protocols.add_integer_handle(scope, entry)
    context.report.bound(record, entry.path)
    texts = implicit.sources(context, entry)
    takes_view = any(text.category == "string" for text in texts)
    plan = ClassPlan(
        type=entry.absolute,
        is_handle=entry.kind == "handle",
        bases=tuple(base.absolute for base in bases),
        options=_options(context, entry, bool(bases)),
        setup=(ConvertFromText(takes_view),) * bool(texts),
        needs=frozenset({entry.key, *(base.key for base in bases)}),
    )
    return Class(
        name=entry.path[-1],
        kind="handle",
        converts_from=implicit.source_types(context, entry),
        bases=tuple(Own(base.path) for base in bases),
        doc=record.doc.text,
        final=record.final,
        origin=origin(record),
        plan=context.plans.add(plan),
    )


def base_keys(context: Context, entry: Entry, available: set[str]) -> list[str]:
    """Bases are settled last, since a base from another header exists only if some signature needs it."""
    bases = [
        base for base in inheritance.python_bases(context, entry.record, ("class", "opaque")) if base.key in available
    ]
    return [base.key for base in bases]


def with_bases(context: Context, entry: Entry, lowered: Class, bases: list[Entry]) -> Class:
    plan = context.plans.get(lowered.plan, ClassPlan)
    plan = replace(
        plan,
        bases=tuple(base.absolute for base in bases),
        options=_options(context, entry, bool(bases)),
        needs=plan.needs | {base.key for base in bases},
    )
    return replace(lowered, bases=tuple(Own(base.path) for base in bases), plan=context.plans.add(plan))


class ClassLowering:
    def __init__(self, scope: Scope, entry: Entry) -> None:
        self._scope, self._context, self._entry, self._record = scope, scope.context, entry, entry.record
        self._members = inheritance.members_of(self._context, self._record)
        self._overloads: dict[str, list[cpp.Function]] = {}
        for member in {id(m): m for m in (*self._record.members, *self._members)}.values():
            if isinstance(member, cpp.Function):
                self._overloads.setdefault(member.name, []).append(member)
        self._methods = [m for m in self._members if isinstance(m, cpp.Function) and m.kind == "method"]
        self._overriding = plan_overriding(self._context, entry)
        self._trampoline = self._overriding.trampoline
        self._setup: list[Setup] = []
        self._needs = {
            entry.key,
            *(base.key for base in inheritance.python_bases(self._context, self._record) if base.from_inputs),
        }
        self._is_mixin = inheritance.is_mixin(self._context, entry)
        lending = self._context.lending
        self._is_managed = lending.is_managed(self._record) or lending.is_link(self._record)
        scope.instance = self._context.instance_of(entry)
        self._negations: list[cpp.Function] = []

    def lower(self, operators: Sequence[FreeOperator]) -> Class:
        scope, entry, record = self._scope, self._entry, self._record
        served = {id(method) for method in self._protocols()}
        self._add_implicit_constructors()
        for member in self._members:
            if id(member) not in served:
                with scope.reporting(member):
                    self._add(member)
        for negation in self._negations:
            protocols.add_truth(scope, entry, negation)
        for operator in operators:
            with scope.reporting(operator.function):
                add_free_operator(scope, entry, operator)
        with scope.reporting(record):
            protocols.add_value_protocols(scope, entry, may_copy=not self._is_mixin and not self._is_managed)
            add_bytes(scope, entry)
        with suppress(Skip):
            add_iteration_by_index(scope)
        habits = Habits() if self._is_mixin else add_value_habits(scope, entry)
        for source in implicit.sources(self._context, entry):
            self._setup.append(ConvertFrom(_as_value(source.taken_as)))
            self._needs |= source.needs
        # A class that Python cannot construct has no subclass either.
        ignored = ignored_overrides(self._context, entry, self._trampoline) if "__init__" in scope else ()
        guesses = [
            f"Python cannot override {'every ' * each.partly}`{each.name}`, since {each.why}"
            for each in ignored
            if not each.is_intended
        ]
        self._context.report.bound(record, entry.path, guesses)
        overriding = self._overriding
        plan = ClassPlan(
            type=entry.absolute,
            trampoline=self._trampoline,
            setup=tuple(self._setup),
            needs=overriding.needs | self._needs,
        )
        return Class(
            name=entry.path[-1],
            final=record.final,
            converts_from=implicit.source_types(self._context, entry),
            hooks=overriding.hooks,
            habits=replace(habits, ignored_overrides=ignored),
            doc=record.doc.text,
            deprecated=record.deprecated,
            origin=replace(origin(record), instance=entry.key * entry.on_demand),
            plan=self._context.plans.add(plan),
        )

    def _protocols(self) -> list[cpp.Function]:
        """Adds what several methods make together, and returns those that are not also bound by name."""
        scope, entry = self._scope, self._entry
        served = add_properties(scope, entry, self._methods)
        with scope.reporting(self._record):
            served += add_iteration(scope, entry, [m for m in self._methods if not any(m is s for s in served)])
        with scope.reporting(self._record):
            served += add_buffer(scope, entry, [m for m in self._methods if not any(m is s for s in served)])
        self._add_python_members()
        self._setup += [ExportBuffer()] * ("__buffer__" in scope)
        try:
            served += (
                ruled_protocols.add_context_manager(scope, entry, self._methods) if entry.rule.context_manager else []
            )
            if entry.rule.pickle:
                self._setup.append(ruled_protocols.add_pickling(scope, entry, self._methods))
        except Skip as skip:
            raise skip.as_error(self._record) from None
        return served

    def _add_python_members(self) -> None:
        own = {member.simple_name for member in self._record.members}
        for name, function in python_members(self._context, self._record):
            if function.simple_name not in own and (not name.endswith("item__") or "operator[]" not in own):
                with suppress(Skip):
                    site = Site(owner=self._entry, python_name=name)
                    self._scope.add_overload(name, bind_call(self._context, function, site))

    def _add(self, member: cpp.Declaration) -> None:
        if isinstance(member, cpp.Function):
            self._add_function(member)
        elif isinstance(member, cpp.Variable):
            self._scope.add(lower_variable(self._context, member, self._entry), member)
        elif isinstance(member, cpp.Enum) and member.unnamed:
            add_unnamed_enum(self._scope, member, self._entry)
        elif isinstance(member, cpp.Unreadable):
            self._context.admit(member)

    def _add_function(self, function: cpp.Function) -> None:
        scope, entry, context = self._scope, self._entry, self._context
        if function.kind == "constructor":
            return self._add_constructor(function)
        if function.kind == "destructor":
            return context.report.bound(function, entry.path)
        rule, site = context.admit(function), self._site(function)
        if function.ref_qualifier == "&&" and not any(
            m.name == function.name and m.ref_qualifier != "&&" for m in self._methods
        ):
            raise Skip("rvalue-method", "it would leave the Python object moved from")
        if rule.dlpack:
            export, needs = ruled_protocols.add_tensor_export(scope, function)
            self._setup.append(export)
            self._needs |= needs
        elif function.kind == "conversion":
            if not rule.rename:
                return protocols.add_conversion(scope, entry, function)
            add_function(scope, function, replace(site, callee=ConversionTo(context.types.absolute(function.result))))
        elif symbol_of(function) == "!" and not rule.rename and builtin_name(function.result) == "bool":
            self._negations.append(function)
        elif symbol_of(function) and not rule.rename:
            add_operator(scope, function, site)
            if symbol_of(function) == "()" and not any(symbol_of(each) == "[]" for each in self._methods):
                from treebind.lower.classes.elements import add_elements

                add_elements(scope, function, site)
        elif self._is_unterminated_text(function):
            view = replace(function, result=Named("std::string_view", kind="std"))
            add_function(scope, view, replace(site, callee=SizedText()))
        else:
            add_function(scope, function, site)
        return None

    def _is_unterminated_text(self, function: cpp.Function) -> bool:
        """`data()` beside `size()` need not end in a null character."""
        target = pointee(function.result)
        is_data = (
            function.simple_name == "data" and not function.parameters and target and builtin_name(target) == "char"
        )
        return bool(is_data) and any(map(is_size, self._methods))

    def _site(self, function: cpp.Function) -> Site:
        virtual = self._context.hierarchy.virtual_for(self._record, function) if function.kind == "method" else None
        return Site(
            owner=self._entry,
            siblings=self._overloads.get(function.name, []),
            trampoline=self._trampoline.name if self._trampoline else None,
            override_name=override_name(self._context, function) if virtual and not self._record.final else None,
            pure=bool(virtual and virtual.function.pure),
        )

    def _check_constructible(self) -> None:
        context, record = self._context, self._record
        if self._is_mixin:
            raise needless("abstract-class", "the class exists only as a base of its template argument")
        if self._trampoline is None:
            if context.hierarchy.is_abstract(record):
                raise Skip("abstract-class", "the class is abstract, and Python cannot implement it")
            if not context.traits.of_record(record).destroy:
                raise Skip("private-destructor", "the class has no public destructor")
        allocators = context.hierarchy.allocators(record)
        needs_a_place = allocators and all(len(allocator.parameters) > 1 for allocator in allocators)
        if needs_a_place or context.lending.is_closed(record):
            raise Skip("no-allocation", "the class is made only in storage that its library provides")

    def _add_constructor(self, function: cpp.Function) -> None:
        context, record = self._context, self._record
        check_callable(context, function)
        kind, traits = (
            self_parameter(function, record),
            context.traits.of_record(record, as_base=self._trampoline is not None),
        )
        if kind == "move":
            raise needless("no-counterpart", "Python moves nothing")
        if (kind == "copy" and not traits.copy and (function.defaulted or reads_only(function))) or (
            function.defaulted and not function.parameters and not traits.default
        ):
            raise needless("deleted", "a member or base deletes it")
        self._check_constructible()
        if record.deprecated is not None and function.deprecated is None:
            function = replace(function, deprecated=record.deprecated)
        if kind == "copy":
            # Whether it is declared or implicit, and what its parameter is called, makes no difference to callers.
            function = replace(
                function, parameters=(replace(function.parameters[0], name=""), *function.parameters[1:])
            )
        self._scope.add_overload("__init__", bind_call(context, function, self._site(function)))

    def _add_implicit_constructors(self) -> None:
        """Those that the compiler declares, and the protected ones that a Python subclass may call."""
        record, declared = self._record, functions_of(self._record, "constructor")
        unlisted = [
            c for c in declared if c.access == "protected" and self._trampoline and not self_parameter(c, record)
        ]
        implicit = cpp.Function(
            name=f"{record.name}::{record.simple_name}",
            scope=record.name,
            location=record.location,
            kind="constructor",
            result=Builtin("void"),
            access="private",
        )
        traits = self._context.traits.of_record(record, as_base=self._trampoline is not None)
        inherits = any(isinstance(member, cpp.Using) and member.constructors for member in record.members)
        if traits.default and (not declared or (inherits and all(c.parameters for c in declared))):
            unlisted.append(implicit)
        is_copied = self._context.traits.of_record(record).copy and not record.unnamed and not self._is_managed
        if is_copied and not any(self_parameter(constructor, record) == "copy" for constructor in declared):
            other = cpp.Parameter("", Reference(qualified(self._entry.type, const=True)))
            unlisted.append(replace(implicit, parameters=(other,)))
        for constructor in unlisted:
            with self._scope.reporting(constructor):
                self._add_constructor(constructor)
