"""Cuts a surface into the C++ functions that register it, with every field that a template reads ready-made."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct, field

from treebind.base.literals import string_literal
from treebind.base.patterns import regex
from treebind.emit.classes import class_values, enum_values, exception_values, registered_type, setup_text
from treebind.emit.imports import import_text, object_at
from treebind.emit.printer import expression_text
from treebind.emit.ties import ties_text
from treebind.plan.attributes import AttributePlan, ConstantPlan
from treebind.plan.calls import CallPlan
from treebind.plan.classes import ClassPlan
from treebind.plan.enums import EnumPlan
from treebind.plan.exceptions import ExceptionPlan
from treebind.plan.module import ModulePlan
from treebind.plan.table import Plans
from treebind.surface.imported import is_imported, without_imported_types
from treebind.surface.items import Alias, Attribute, Class, Enum, Function, Item, Module, Origin, Overload
from treebind.surface.signatures import Speller, signature_text
from treebind.surface.types import Own
from treebind.surface.walk import Path, origins_of, plans_of, walk

_NOT_IN_NAME = regex(r"[^A-Za-z0-9]+")


class Statement(Struct, frozen=True):
    macro: str
    """The template macro that lays it out."""
    origin: Origin | None
    values: dict[str, object]


class Block(Struct):
    """A C++ function that declares one type, or defines the members of one scope that come from one header."""

    name: str
    file: str
    scope: str = ""
    """C++ for the module or class that its statements add to."""
    cpp: str = ""
    """The C++ class, if the scope is one."""
    statements: list[Statement] = field(default_factory=list)
    trampolines: list[Statement] = field(default_factory=list)
    needs: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    plans: list[int] = field(default_factory=list)
    is_late: bool = False
    """Whether it runs after `extra_init`."""


def doc_literal(text: str) -> list[str]:
    """One literal for each line."""
    return [string_literal(line) for line in re.findall(r"[^\n]*\n+|[^\n]+", text.replace("\0", ""))] or ["nullptr"]


class Blocks:
    def __init__(self, module: Module, plan: ModulePlan, name_of_header: dict[str, str]) -> None:
        self._plan, self._headers = plan, name_of_header
        module = without_imported_types(module)
        self._items = dict(walk(module))
        self._uses: dict[str, int] = {}
        own = [each for each in plan.imports if not is_imported(each.export.path)]
        self._late_keys = {each.key for each in own}
        """The types that exist only once `extra_init` has run: those that it binds, and those that stand on them."""
        self._late_paths = {each.export.path for each in own}
        self.declarations = [*self._string_enums(), *self._imports(), *map(self._declare, plan.type_order)]
        self.definitions = [*self._define(module, ())]
        for path, item in self._items.items():
            self.definitions += self._define(item, path) if isinstance(item, Module | Class) else ()
        self.submodules = [
            (_scope_at(p[:-1]), string_literal(p[-1])) for p, i in self._items.items() if isinstance(i, Module)
        ]

    def _note_plans(self, block: Block, item: Item) -> None:
        block.plans += plans_of(item)
        block.needs |= self._plan.items.needs(plans_of(item))

    def _new_name(self, *parts: str) -> str:
        name = stem = _NOT_IN_NAME.sub("_", "_".join(parts)).rstrip("_")
        while name in self._uses:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._uses[name] = 1
        return name

    def _block(self, verb: str, parts: tuple[str, ...], file: str, scope: str = "", cpp: str = "") -> Block:
        return Block(self._new_name(verb, *parts), file, scope, cpp, files={file})

    def _string_enums(self) -> Iterator[Block]:
        for plan in self._plan.string_enums:
            block = self._block("declare", (plan.key,), self._plan.types[plan.key].file, _scope_at(()))
            block.needs.add(plan.key)
            values = {"name": string_literal(plan.key.rpartition("::")[2]), "doc": ["nullptr"]}
            block.statements.append(Statement("enum", None, {**values, **enum_values(plan)}))
            yield block

    def _imports(self) -> Iterator[Block]:
        for plan in self._plan.imports:
            block = self._block("import", plan.export.path, self._plan.types[plan.key].file, _scope_at(()))
            block.needs.add(plan.key)
            block.statements.append(Statement("code", None, {"code": import_text(plan)}))
            block.is_late = plan.key in self._late_keys
            yield block

    def _is_late(self, item: Item) -> bool:
        """Whether defining it takes a late type's class, as an alias, a constant and a default do."""
        if isinstance(item, Alias):
            return item.target in self._late_paths
        has_default = isinstance(item, Function) and any(p.default for each in item.overloads for p in each.parameters)
        is_constant = isinstance(item, Attribute) and item.static and not item.live
        return (has_default or is_constant) and not self._late_keys.isdisjoint(self._plan.items.needs(plans_of(item)))

    def _declare(self, path: Path) -> Block:
        item = self._items[path]
        assert isinstance(item, Class | Enum)
        assert item.plan is not None
        plan = self._plan.items[item.plan]
        block = self._block("declare", path, item.origin.location.file if item.origin else "", _scope_at(path[:-1]))
        values: dict[str, object] = {"name": string_literal(item.name), "doc": doc_literal(item.doc)}
        if isinstance(plan, EnumPlan):
            values |= enum_values(plan)
        elif isinstance(plan, ExceptionPlan):
            # Translators are tried latest first, so an exception's is registered here, in the order of the types.
            values |= exception_values(plan)
        elif isinstance(plan, ClassPlan) and isinstance(item, Class):
            values |= class_values(plan)
            values["keys"] = [string_literal(member.name) for member in item.members if isinstance(member, Attribute)]
            block.trampolines += [Statement("trampoline", item.origin, values)] * bool(plan.trampoline)
        kind = "enum" if isinstance(item, Enum) else "class" if item.kind == "handle" else item.kind
        block.statements.append(Statement(kind, item.origin, values))
        self._note_plans(block, item)
        bases = (base.path for base in item.bases if isinstance(base, Own)) if isinstance(item, Class) else ()
        if self._late_paths and not self._late_paths.isdisjoint([path[:-1], *bases]):
            block.is_late = True
            self._late_paths.add(path)
            self._late_keys.update(key for key, export in self._plan.exports.items() if export.path == path)
        return block

    def _define(self, scope: Module | Class, path: Path) -> list[Block]:
        """A class is one block, in its own header. A module has one for each header."""
        plan = next((self._plan.items[number] for number in plans_of(scope)), None)
        cpp = registered_type(plan) if isinstance(plan, ClassPlan) else ""
        home = scope.origin.location.file if isinstance(scope, Class) and scope.origin else None
        by_file: defaultdict[str, list[Item]] = defaultdict(list)
        for item in scope.members:
            if isinstance(item, Function | Attribute | Alias):
                by_file[home or next((origin.location.file for origin in origins_of(item)), "")].append(item)
        if home:
            by_file.setdefault(home, [])
        blocks = []
        for file, items in by_file.items():
            parts = path if home else (*path, self._headers.get(file, ""))
            block = self._block("define", parts, file, _scope_at(path), cpp)
            self._note_plans(block, scope)
            block.is_late = bool(self._late_paths) and (path in self._late_paths or any(map(self._is_late, items)))
            for item in items:
                block.statements += _statements(
                    item, self._plan.items, partial(self._new_name, "tb_bound", *path, item.name)
                )
                self._note_plans(block, item)
                block.files |= {origin.location.file for origin in origins_of(item)}
            if isinstance(scope, Class):
                block.statements += [
                    Statement("disabled", None, {"name": string_literal(name)}) for name in scope.disabled
                ]
            if isinstance(scope, Class) and isinstance(plan, ClassPlan):
                block.statements += [
                    Statement("code", scope.origin, {"code": setup_text(setup, plan.type)}) for setup in plan.setup
                ]
            blocks += [block] * bool(block.statements)
        return blocks


def _scope_at(path: Path) -> str:
    return f"tb::scope_at({string_literal('.'.join(path))})"


def _statements(item: Item, plans: Plans, new_name: Callable[..., str]) -> list[Statement]:
    """`new_name` names a C++ function after the item."""
    name = string_literal(item.name)
    if isinstance(item, Alias):
        return [Statement("alias", item.origin, {"name": name, "target": object_at(item.target)})]
    if isinstance(item, Function):
        planned = [(each, plans.get(each.plan, CallPlan)) for each in item.overloads if each.plan is not None]
        return [
            _overload(item, overload, plan, new_name(), is_first=not at) for at, (overload, plan) in enumerate(planned)
        ]
    if not isinstance(item, Attribute) or item.plan is None:
        return []
    if isinstance(constant := plans[item.plan], ConstantPlan):
        value = expression_text(constant.value)
        return [Statement("constant", item.origin, {"name": name, "doc": doc_literal(item.doc), "value": value})]
    plan = plans.get(item.plan, AttributePlan)
    values = {
        "name": name,
        "doc": doc_literal(item.doc),
        "plan": plan,
        "targets": [(new_name(verb), code) for verb, code in (("get", plan.get), ("set", plan.set)) if code],
        "accepts": string_literal(Speller().type(item.accepts)) if item.accepts else "",
        "get_ties": ties_text(plan.get_ties),
        "set_ties": ties_text(plan.set_ties),
    }
    return [Statement(plan.kind, item.origin, values)]


def _parameter_list(overload: Overload, plan: CallPlan) -> str:
    """The names as in a Python signature, with a bare `=` for each default."""
    names: dict[str, list[str]] = {"positional": [], "either": [], "keyword": []}
    for parameter, default in zip(overload.parameters, plan.defaults, strict=True):
        names[parameter.kind].append(parameter.name + "=" * bool(default))
    positional, either, keyword = names.values()
    return ", ".join([*positional, *["/"] * bool(positional), *either, *["*"] * bool(keyword), *keyword])


def _listing(text: str, overload: Overload) -> str:
    pieces = re.split(r"(?<=, )(?=\w+[:=])", text) if overload.takes_fields else [text]
    return "\n    ".join(map(string_literal, pieces))


def _overload(function: Function, overload: Overload, plan: CallPlan, target: str, *, is_first: bool) -> Statement:
    parameters = [
        {
            "name": string_literal(p.name),
            "default": default and expression_text(default),
            "default_text": p.default and string_literal(Speller().value(p.default)),
            "kind": p.kind,
            "unconverted": p.name in plan.unconverted,
        }
        for p, default in zip(overload.parameters, plan.defaults, strict=True)
    ]
    values = {
        "name": string_literal(function.name),
        "role": plan.role,
        "is_static": function.kind == "static",
        "code": plan.code,
        "targets": [(target, plan.code)],
        "by_line": overload.takes_fields,
        "signature": _listing(signature_text("", overload), overload),
        "is_first": is_first,
        "parameters": parameters,
        "parameter_list": _listing(_parameter_list(overload, plan), overload),
        "doc": doc_literal(overload.doc),
        "ties": ties_text(plan.ties),
        "reads": "reads" in plan.ties.flags,
    }
    return Statement("function", overload.origin, values)
