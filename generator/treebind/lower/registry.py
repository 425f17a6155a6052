"""The classes and enums that the module has: those of the inputs, and those that a signature turns out to need."""

from collections import defaultdict
from collections.abc import Callable, Container

from msgspec import Struct

from treebind.analysis.c_structs import is_plain_data
from treebind.base.structs import replace
from treebind.config.rules import Rule
from treebind.config.settings import Settings
from treebind.lower.imports import Imports, external_path, is_bare
from treebind.lower.namespaces import Namespaces, Path
from treebind.lower.naming import python_name, unique
from treebind.lower.skip import Skip
from treebind.lower.templates.names import instance_name, name_as_spelled
from treebind.model.declarations import Alias, Declared, Enum, Record, Variable
from treebind.model.queries import alias_names, identity, rewritten
from treebind.model.spelling import spell
from treebind.model.types import Builtin, Named, Opaque, Type, qualified, unqualified
from treebind.model.unit import Model
from treebind.model.untyped import is_untyped
from treebind.plan.absolute import elaborated, nested, rooted, unnamed_behind, untyped_tag
from treebind.plan.imports import Export, Kind
from treebind.rules.rulebook import Rulebook
from treebind.surface.imported import is_imported


class Entry(Struct, frozen=True):
    key: str
    kind: Kind
    declaration: Record | Enum
    type: Named
    path: Path
    absolute: Named
    """The type as a plan names it."""
    rule: Rule
    from_inputs: bool
    on_demand: bool = False
    """Whether the module has it only if something that is bound needs it."""
    by_hand: bool = False

    @property
    def is_borrowed(self) -> bool:
        """Whether something else binds it."""
        return self.by_hand or is_imported(self.path)

    @property
    def record(self) -> Record:
        assert isinstance(self.declaration, Record)
        return self.declaration


def declared_type(declaration: Record | Enum) -> Named:
    return declaration.as_type if isinstance(declaration, Record) else Named(declaration.name, kind="enum")


class Registry:
    def __init__(self, model: Model, settings: Settings, rules: Rulebook, namespaces: Namespaces) -> None:
        self._model, self._settings, self._rules, self._namespaces = model, settings, rules, namespaces
        self._inputs = frozenset(model.inputs)
        self.entries: dict[str, Entry] = {}
        self.refused: dict[str, Skip] = {}
        """Types of the inputs that signatures may not use, with the reason."""
        self.reserved: defaultdict[Path, set[str]] = defaultdict(set)
        """Names that a type from another header must leave to the inputs."""
        self.claims: defaultdict[Path, list[str]] = defaultdict(list)
        """For each name that types from other headers want, their keys in the order that they were met."""
        self.settled: dict[str, int] = {}
        """For types that want one name, each one's place in the queue for it."""
        self.instances: dict[str, Named] = {}
        """The instances of templates that have been met, and their members, by key."""
        self.spellings: defaultdict[str, set[str]] = defaultdict(set)
        """Further names for the instances that signatures use."""
        self.imports = Imports()
        self.is_exception: Callable[[Record], bool] = lambda _: False
        self._type_names: defaultdict[Path, set[str]] = defaultdict(set)
        self._absolutes: dict[Type, Type] = {}

    def key(self, type_: Named) -> str:
        if type_.args is None and type_.parent is None:
            return type_.name
        record = self._model.record(type_) if type_.kind == "class" else None
        key = identity(unqualified(record.instance if record and record.instance else type_))
        self.instances.setdefault(key, type_)
        return key

    def get(self, type_: Named) -> Entry | None:
        key = self.key(type_)
        return self.entries.get(key) or self._borrow(key, type_, type_)

    def _borrow(self, key: str, type_: Named, written: Type) -> Entry | None:
        """The entry of a type that a rule leaves to hand-written code, or that an imported package has."""
        export, rule = self.imports.types.get(key), self._rules.of_type(written)
        declaration = self.declaration(type_) if export or rule.external else None
        if declaration is None or rule.exclude or rule.caster:
            return None
        is_complete = not isinstance(declaration, Record) or declaration.complete
        if rule.external:
            export = self._by_hand(declaration, rule.external)
        if export is None or export.kind in ("strings", "dict"):
            return None
        if is_bare(export) and is_complete and (export.kind == "handle" or declaration.location.file in self._inputs):
            return None
        if not is_complete and export.kind != "handle":
            detail = f"`{type_.name}` is bound elsewhere, and only declared here"
            self.refused[key] = Skip("incomplete-type", detail, advice="include the header that defines it")
            return None
        if isinstance(declaration, Record) and (type_.parent or type_.args is not None) and not declaration.instance:
            declaration = replace(declaration, instance=type_)
        plain = replace(type_, const=False, volatile=False)
        entry = self.add(declaration, export.kind, export.path, rule, type_=plain, from_inputs=False)
        self.entries[key] = replace(entry, by_hand=export.by_hand)
        return self.entries[key]

    def _by_hand(self, declaration: Record | Enum, name: str) -> Export:
        kind: Kind = (
            "enum" if isinstance(declaration, Enum) else "exception" if self.is_exception(declaration) else "class"
        )
        try:
            return Export(kind, external_path(name, self._settings), by_hand=True)
        except Skip as skip:
            raise skip.as_error(declaration) from None

    def add(
        self,
        declaration: Record | Enum,
        kind: Kind,
        path: Path,
        rule: Rule,
        *,
        type_: Named,
        from_inputs: bool = True,
        on_demand: bool = False,
    ) -> Entry:
        if refusal := self.refused.get(self.key(type_)):
            raise refusal
        if path[-1] in self._type_names[path[:-1]]:
            raise Skip("name-collision", f"another type is named `{path[-1]}`", f'rename = "{path[-1]}2"')
        absolute = untyped_tag(type_) if is_untyped(declaration) else self.absolute_name(type_)
        entry = Entry(self.key(type_), kind, declaration, type_, path, absolute, rule, from_inputs, on_demand)
        self._type_names[path[:-1]].add(path[-1])
        self.entries[entry.key] = entry
        return entry

    def is_type_name(self, path: Path) -> bool:
        return path[-1] in self._type_names[path[:-1]]

    def spell(self, type_: Type, declarator: str = "") -> str:
        return spell(self.absolute(type_), declarator)

    def absolute(self, type_: Type) -> Type:
        """The type as a plan names it. Raises `Skip` if code outside the library cannot name it."""
        if type_ not in self._absolutes:
            self._absolutes[type_] = rewritten(type_, self._absolute)
        return self._absolutes[type_]

    def absolute_name(self, type_: Named) -> Named:
        named = self.absolute(type_)
        assert isinstance(named, Named)
        return named

    def _absolute(self, type_: Builtin | Named) -> Type:
        if isinstance(type_, Builtin) or (type_.kind == "std" and not type_.parent):
            return type_
        if type_.kind in ("unknown", "parameter"):
            advice = "add the folder of the header that declares it with -I"
            raise Skip("unknown-type", f"no header that was found declares `{type_.name}`", advice=advice)
        declaration = self.declaration(type_)
        if is_untyped(declaration):
            return Builtin("void", type_.const, type_.volatile)
        if declaration and declaration.access != "public":
            raise Skip("private-type", f"`{type_.name}` is not public")
        if any(isinstance(argument, Opaque) for argument in type_.args or ()):
            raise Skip("unsupported-type", f"the arguments of `{spell(type_)}` could not be resolved")
        outer = type_.parent or self.enclosing_class(declaration)
        named = nested(self.absolute_name(outer), type_) if outer else rooted(type_)
        if isinstance(declaration, Record) and declaration.unnamed:
            is_alias = any(isinstance(each, Alias) for each in self._model.find(type_.name))
            named = unnamed_behind(named, is_alias=is_alias)
        elif declaration and (keyword := self._model.elaboration(type_)):
            named = elaborated(keyword, named)
        return qualified(named, type_.const, type_.volatile)

    def declaration(self, type_: Named) -> Record | Enum | None:
        if type_.kind == "std":
            return None
        return self._model.enum(type_) if type_.kind == "enum" else self._model.record(type_)

    def enclosing_class(self, declaration: Declared | None) -> Named | None:
        if not declaration or not declaration.scope:
            return None
        named = self._model.find(declaration.scope)
        # An unnamed record goes by its field's name, by which only `record` finds it.
        found = named or (self._model.record(Named(declaration.scope)),)
        is_class = any(isinstance(item, Record | Variable) and item.template is None for item in found)
        return Named(declaration.scope) if is_class else None

    def require(self, written: Type, kind: Kind, *, pointer: Type | None = None) -> Entry:
        """The entry of a class or enum, which is made as `kind` if the inputs do not bind the type.

        An integer handle is known by the alias that `pointer` is written through, not by its tag.
        """
        type_ = unqualified(written)
        assert isinstance(type_, Named)
        if type_.args is not None:
            self.spellings[self.key(type_)] |= self._spelled_names(written, type_)
        if entry := self.get(type_) or self._borrow(self.key(type_), type_, written):
            return entry
        if refusal := self.refused.get(self.key(type_)):
            raise refusal
        self.absolute(type_)
        declaration = self.declaration(type_)
        if declaration is None:
            raise Skip("unknown-type", f"the definition of `{spell(type_)}` could not be read")
        rule = self._rules.of_type(written)
        if rule.exclude:
            raise excluded_type(type_.name)
        outer = type_.parent or self.enclosing_class(declaration)
        scope = self._inside(outer) if outer else self._free_module(declaration.scope)
        if (export := self.imports.types.get(self.key(type_))) and export.kind in ("strings", "dict"):
            kind = export.kind
        aliases = [*alias_names(pointer)] if pointer and rule.integer_handle else []
        name = aliases[-1].rpartition("::")[2] if aliases else self._foreign_name(written, type_)
        name = python_name(name, rule, self._settings, recase=False)
        self.claims[(*scope, name)].append(self.key(type_))
        for _ in range(self.settled.get(self.key(type_), 0)):
            name = unique(name, self.reserved[scope]) + "_"
        name = self.free_name(scope, name)
        if isinstance(declaration, Record) and (type_.parent or type_.args is not None) and not declaration.instance:
            declaration = replace(declaration, instance=type_)
        if kind == "opaque" and isinstance(declaration, Record) and is_plain_data(self._model, declaration):
            kind = "class"
        return self.add(declaration, kind, (*scope, name), rule, type_=type_, from_inputs=False)

    def fair_order(self, used: Container[str]) -> dict[str, int]:
        """A `settled` in which neither the order of declarations nor skipped ones count; empty if none is needed."""
        queues = [(keys, sorted(keys, key=lambda key: (key not in used, key))) for keys in self.claims.values()]
        if all(fair.index(key) == place for keys, fair in queues for place, key in enumerate(keys) if key in used):
            return {}
        return {key: place for _, fair in queues for place, key in enumerate(fair)}

    def free_name(self, scope: Path, name: str) -> str:
        return unique(name, self.reserved[scope] | self._type_names[scope])

    def instance_name(self, type_: Named) -> str:
        record = self._model.record(type_)
        whole = record.instance if record and record.instance else type_
        return instance_name(type_.name.rpartition("::")[2], whole.args or (), self._namespaces)

    def _spelled_names(self, written: Type, type_: Named) -> set[str]:
        rule, simple = self._rules.of_type(written), type_.name.rpartition("::")[2]
        names = {self.instance_name(type_), *self._alias_name(written), name_as_spelled(simple, type_.args or ())}
        return {python_name(name, rule, self._settings, recase=False) for name in names} if not rule.rename else set()

    def _alias_name(self, written: Type) -> list[str]:
        """The innermost alias at namespace scope that the type is written through."""
        aliases = [a for a in alias_names(written) if not any(self.enclosing_class(d) for d in self._model.find(a))]
        return [alias.rpartition("::")[2] for alias in aliases[-1:]]

    def _inside(self, outer: Named) -> Path:
        """Nothing is added to a class that something else binds."""
        entry = self.require(outer, "opaque")
        return () if entry.is_borrowed else entry.path

    def _free_module(self, namespace: str) -> Path:
        """The namespace's submodule, or the nearest one above it whose name nothing else has."""
        path = self._namespaces.public_path(namespace)
        taken = (i for i, name in enumerate(path) if name in self.reserved[path[:i]] | self._type_names[path[:i]])
        return path[: next(taken, len(path))]

    def _foreign_name(self, written: Type, type_: Named) -> str:
        """Its own name, unless that is a private-looking tag and an alias offers a better one."""
        name = type_.name.rpartition("::")[2]
        if type_.args is not None:
            return self.instance_name(type_)
        return next(iter(self._alias_name(written)), name) if name.startswith("_") else name


def excluded_type(name: str) -> Skip:
    return Skip(
        "excluded-type", f"it needs `{name}`, which a rule excludes", "include = true", match=name, intended=True
    )
