"""Lowers every declaration into its scope, and assembles the scopes into a package."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from treebind.base.structs import replace
from treebind.lower.classes import lineage
from treebind.lower.classes.attributes import lower_variable
from treebind.lower.classes.inheritance import python_bases
from treebind.lower.classes.members import ClassLowering, base_keys, lower_opaque, with_bases
from treebind.lower.context import Context
from treebind.lower.cuda.torch_ops import with_torch_ops
from treebind.lower.imports import Imports
from treebind.lower.module import constants
from treebind.lower.module.borrowed import stand_ins, with_borrowed_types
from treebind.lower.module.declaring import brought_in, declare_types, report_unused_templates
from treebind.lower.module.docstrings import module_doc
from treebind.lower.module.free_functions import Operators, add_free_functions
from treebind.lower.module.handles import Releases, add_tag
from treebind.lower.module.macros import add_macro
from treebind.lower.module.sources import module_plan
from treebind.lower.namespaces import Path
from treebind.lower.registry import Entry
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip, needless
from treebind.lower.templates.lookup import add_spelled_names, add_tables
from treebind.lower.types.enums import enum_plan, lower_enum
from treebind.lower.types.exception_bases import is_exception
from treebind.lower.types.function_pointers import lower_pointer_class, pointer_class
from treebind.model import declarations as cpp
from treebind.plan.callbacks import NEEDS_FUNCTION_POINTER
from treebind.plan.module import ModulePlan
from treebind.plan.types import NEEDS_NULL
from treebind.surface.imported import is_imported
from treebind.surface.items import Class, Enum, Function, Item, Module, Surface
from treebind.surface.types import Own
from treebind.surface.walk import plans_of


class PackageLowering:
    def __init__(self, context: Context, imports: Imports) -> None:
        self._context = context
        context.types.imports, context.types.is_exception = imports, partial(is_exception, context)
        self._scopes: dict[Path, Scope] = {}
        self._types: dict[str, Class | Enum] = {}
        self._operators = Operators()
        self._releases = Releases(context, ())

    def lower(self, declarations: Iterable[cpp.Declaration]) -> tuple[Surface, ModulePlan]:
        context = self._context
        visible = list(self._visible(declarations))
        for _, path in visible:
            for depth, name in enumerate(path):
                self._scope(path[:depth]).submodules.add(name)
        templates = declare_types(context, visible)
        declared = [entry for entry in context.types.entries.values() if not (entry.on_demand or entry.is_borrowed)]
        for entry in declared:
            self._export_members(entry)
        functions = [(each, path) for each, path in visible if isinstance(each, cpp.Function) and not each.macro]
        self._operators = add_free_functions(context, functions, self._scope)
        for declaration, path in sorted(visible, key=lambda pair: isinstance(pair[0], cpp.Macro | cpp.Function)):
            with self._scope(path).reporting(declaration):
                self._add_value(self._scope(path), declaration)
        self._releases = Releases(context, self._scopes.values())
        for entry in declared:
            if entry.kind != "handle":
                self._lower_type(entry)
        members = {path: scope.finish() for path, scope in list(self._scopes.items())}
        available = self._add_needed_types(declared, members)
        for entry in declared:
            if entry.key not in available:
                context.report.skipped(
                    entry.declaration, needless("unused-declaration", "nothing that is bound uses it")
                )
        report_unused_templates(context, templates, available)
        instances = [entry for key, entry in context.types.entries.items() if entry.on_demand and key in available]
        self._add_aliases(visible, declared + instances, available)
        for entry in (each for each in declared if each.key in available):
            add_tag(self._scope(entry.path[:-1]), entry)
        add_tables(context, templates, available, self._scope)
        add_spelled_names(context, available, self._scope)
        if NEEDS_NULL in available and "NULL" not in self._scope(()):
            self._scope(()).add(constants.null_attribute(context))
        return self._assemble(available)

    def _export_members(self, entry: Entry) -> None:
        if entry.kind == "enum" and isinstance(entry.declaration, cpp.Enum) and not entry.declaration.scoped:
            constants.export_members(self._scope(entry.path[:-1]), entry)

    def _scope(self, path: Path) -> Scope:
        if path not in self._scopes:
            self._scopes[path] = Scope(self._context, path)
        return self._scopes[path]

    def _visible(self, declarations: Iterable[cpp.Declaration]) -> Iterator[tuple[cpp.Declaration, Path]]:
        context = self._context
        for declaration in declarations:
            hidden = context.namespaces.hidden_part(declaration.scope)
            if hidden and not context.rules.of(declaration).include:
                skip = Skip("hidden-namespace", f"`{hidden}` is left out", "include = true", intended=True)
                context.report.skipped(declaration, skip)
            elif not isinstance(declaration, cpp.Using):
                yield declaration, context.namespaces.path(declaration.scope)
            else:
                path = context.namespaces.path(declaration.scope)
                yield from ((each, path) for each in brought_in(context, declaration))

    def _add_value(self, scope: Scope, declaration: cpp.Declaration) -> None:
        context = self._context
        if isinstance(declaration, cpp.Variable):
            scope.add(lower_variable(context, declaration, None), declaration)
        elif isinstance(declaration, cpp.Enum) and declaration.unnamed:
            constants.add_unnamed_enum(scope, declaration, None)
        elif isinstance(declaration, cpp.Macro) or (isinstance(declaration, cpp.Function) and declaration.macro):
            add_macro(scope, declaration)
        elif isinstance(declaration, cpp.Unreadable):
            context.admit(declaration)

    def _lower_type(self, entry: Entry, available: set[str] | None = None) -> None:
        context, scope = self._context, self._scope(entry.path)
        if entry.kind in ("class", "handle", "opaque"):
            self._releases.add_with(scope, entry)
        if entry.kind == "class":
            self._types[entry.key] = ClassLowering(scope, entry).lower(self._operators.of_class[entry.key])
        elif entry.kind == "exception":
            from treebind.lower.classes.exceptions import lower_exception

            self._types[entry.key] = lower_exception(context, entry, scope)
        elif entry.kind == "dict":
            from treebind.lower.classes.dicts import lower_dict

            self._types[entry.key] = lower_dict(context, entry, scope)
        elif entry.kind == "enum":
            self._types[entry.key] = lower_enum(context, entry, entry.key in self._operators.flag_enums)
        elif entry.kind != "strings":
            self._types[entry.key] = lower_opaque(context, entry, scope, available or set())

    def _add_needed_types(self, declared: list[Entry], members: dict[Path, list[Item]]) -> set[str]:
        """Lowers the handles and foreign types that something bound needs. Returns the keys of all the types."""
        context, entries = self._context, self._context.types.entries
        pending = [entry.key for entry in declared if entry.kind != "handle"] + sorted(self._operators.needs)
        pending += [
            key for items in members.values() for item in items for key in sorted(context.plans.needs(plans_of(item)))
        ]
        by_path = {entry.path: entry.key for entry in entries.values()}
        available: set[str] = set()
        while pending:
            key = pending.pop()
            if key in available:
                continue
            available.add(key)
            if (entry := entries.get(key)) and not entry.is_borrowed:
                if key not in self._types and entry.kind not in ("opaque", "strings"):
                    pending += self._lower_late(entry)
                    by_path = {each.path: each.key for each in entries.values()}
                pending += filter(None, [by_path.get(entry.path[:-1])])
                pending += sorted(context.plans.needs(plans_of(self._types[key]))) if key in self._types else ()
                if entry.kind in ("class", "opaque"):
                    parents = python_bases(context, entry.record, ("class", "opaque"))
                    pending += [base.key for base in parents if base.is_borrowed]
            pending += sorted(context.casters[key].needs) if key in context.casters else ()
        classes = (entry for entry in entries.values() if entry.key in available and entry.kind == "class")
        bases = lineage.linearisable({entry.key: base_keys(context, entry, available) for entry in list(classes)})
        for entry in (entry for entry in list(entries.values()) if entry.key in available and not entry.is_borrowed):
            lowered = self._types.get(entry.key)
            if entry.kind == "opaque":
                self._lower_type(entry, available)
            elif entry.kind == "class" and isinstance(lowered, Class):
                self._types[entry.key] = with_bases(context, entry, lowered, [entries[key] for key in bases[entry.key]])
            elif (
                entry.kind == "enum" and not entry.from_inputs and isinstance(lowered, Enum) and lowered.base != "Enum"
            ):
                constants.export_members(self._scope(entry.path[:-1]), entry)
        return available

    def _lower_late(self, entry: Entry) -> list[str]:
        """Lowers a type that has turned out to be needed. Returns the keys of what it needs in turn."""
        context = self._context
        inner = [each for each in context.types.entries.values() if each.on_demand and each.path[:-1] == entry.path]
        for each in inner:
            self._export_members(each)
        self._lower_type(entry)
        needs = (context.plans.needs(plans_of(item)) for item in self._scope(entry.path).finish())
        nested = (each.key for each in inner if each.kind != "handle" and each.type.args is None)
        return [*nested, *(key for keys in needs for key in sorted(keys))]

    def _add_aliases(
        self, visible: list[tuple[cpp.Declaration, Path]], declared: list[Entry], available: set[str]
    ) -> None:
        nested = [
            (m, e.path)
            for e in declared
            if isinstance(e.declaration, cpp.Record)
            for m in e.declaration.members
            if m.access == "public"
        ]
        for declaration, path in (*visible, *nested, *constants.typedefs_elsewhere(self._context)):
            if isinstance(declaration, cpp.Alias):
                with self._scope(path).reporting(declaration):
                    constants.add_alias(self._scope(path), declaration, available)

    def _assemble(self, available: set[str]) -> tuple[Surface, ModulePlan]:
        context = self._context
        types = {context.types.entries[key].path: item for key, item in self._types.items() if key in available}
        types |= {path: item for path, item in stand_ins(context, available).items() if not is_imported(path)}
        for key, status in context.statuses.items():
            if key in available and key not in self._types and key not in context.types.entries:
                from treebind.lower.classes.exceptions import lower_status

                types[(status.name,)] = lower_status(context, key, status)
        if NEEDS_FUNCTION_POINTER in available:
            types[pointer_class(context).path] = lower_pointer_class(context)
        children: defaultdict[Path, dict[str, None]] = defaultdict(dict)
        finished = {path: scope.finish() for path, scope in self._scopes.items()}
        for path in (*types, *(path for path, items in finished.items() if items)):
            for depth, name in enumerate(path):
                children[path[:depth]][name] = None

        copied = {path for path, items in finished.items() if any(item.name == "__copy__" for item in items)}

        operators_of = lineage.Operators(types, finished)

        def build(path: Path) -> Item:
            members = (*(build((*path, name)) for name in children[path]), *operators_of.completed(path))
            item = types.get(path) or Module(name=path[-1] if path else context.settings.module)
            if isinstance(item, Class) and operators_of.lacks_inequality(path):
                members += () if operators_of.declares(path, "__ne__") else (lineage.refused_inequality(item),)
                item = replace(item, habits=replace(item.habits, completes_inequality=True))
            if isinstance(item, Class):
                return replace(item, members=(*item.members, *members), disabled=_disabled(members, item, copied))
            return replace(item, members=members, doc=module_doc(context, path)) if isinstance(item, Module) else item

        module = build(())
        assert isinstance(module, Module)
        strings = [
            enum_plan(context, e, False)
            for e in context.types.entries.values()
            if e.kind == "strings" and e.key in available
        ]
        module, operators = with_torch_ops(context, module)
        plan = replace(module_plan(context, module, available, strings), torch_ops=operators)
        module, plan = with_borrowed_types(context, module, plan, available)
        return Surface(module=module, outcomes=context.report.outcomes), plan


def _disabled(members: tuple[Item, ...], item: Class, copied: set[Path]) -> tuple[str, ...]:
    """Equality without a hash is unhashable, a subscript alone must not iterate for ever, and a base's copy slices."""
    names = {member.name for member in members if isinstance(member, Function)}
    pairs = (("__eq__", "__hash__"), ("__getitem__", "__iter__"))
    disabled = [missing for present, missing in pairs if present in names]
    if any(isinstance(base, Own) and base.path in copied for base in item.bases):
        disabled += ["__copy__", "__deepcopy__"]
    return tuple(name for name in disabled if name not in names)
