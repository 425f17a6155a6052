"""The model of one translation unit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from treebind.base.diagnostics import Diagnostics, Location
from treebind.base.once import cached_property
from treebind.front.parse.syntax import (
    AliasSyntax,
    ClassSyntax,
    EnumeratorSyntax,
    FunctionSyntax,
    Name,
    Part,
    TagSyntax,
    VariableSyntax,
)
from treebind.front.parse.tokens import tokenize
from treebind.front.parse.types import read_arguments, read_type
from treebind.front.preprocess import cuda
from treebind.front.preprocess.conditionals import lines_testing
from treebind.front.resolve.classes import placeholders
from treebind.front.resolve.deduction import Arguments, deduce
from treebind.front.resolve.identity import canonical
from treebind.front.resolve.inventory import own_entities
from treebind.front.resolve.macros import constant_macros, function_macros
from treebind.front.resolve.resolver import Resolver
from treebind.front.resolve.scopes import END, ClassScope, Entity, EnumScope, Namespace, Scope
from treebind.model.types import Named, Opaque, Type, ValueArgument, unqualified

if TYPE_CHECKING:
    from treebind.base.states import FileStamp
    from treebind.config.settings import ParseOptions
    from treebind.front.implementation import Translation
    from treebind.front.preprocess import Chunk, Preprocessed
    from treebind.front.resolve.builder import Builder
    from treebind.front.resolve.function_body import FunctionBody
    from treebind.front.resolve.listing import Row
    from treebind.model.cuda_sources import CudaSource
    from treebind.model.declarations import Alias, Declaration, Enum, Function, Record
    from treebind.model.dialect import Dialect
    from treebind.model.includes import Includes
    from treebind.model.untyped import Untyped

_MOST_MENTIONS = 8


class Unit:
    """Implements `treebind.model.unit.Model`, which documents the methods."""

    def __init__(self, source: Preprocessed, options: ParseOptions, diagnostics: Diagnostics) -> None:
        self.source, self._options = source, options
        self._resolver = Resolver(source, diagnostics)
        self.source_files: dict[str, FileStamp] = {}
        self._defined: dict[object, bool] = {}
        self.translations: list[Translation] = []
        """The implementation files, once they are read."""
        self._untyped: Untyped | None = None
        self._plain_records: dict[Named, Record] = {}
        self._root = self._resolver.loader.root
        self._resolver.loader.load_inputs()

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.source.inputs

    @property
    def gathered(self) -> frozenset[str]:
        return self.source.gathered

    def thrown(self) -> Iterable[Record]:
        from treebind.front.resolve.thrown import thrown_names
        from treebind.model.declarations import Record

        scopes = {each.scope for each in self.declarations}
        found = (each for name in thrown_names(self.source, scopes) for each in self.find(name))
        return [each for each in found if isinstance(each, Record) and each.complete and each.template is None]

    @property
    def roots(self) -> tuple[str, ...]:
        return self.source.roots

    def includes_for(self, files: Iterable[str], names: Iterable[str]) -> Includes:
        return self.source.reach.includes_for(files, names)

    @property
    def files(self) -> dict[str, FileStamp]:
        return self.source.files

    @property
    def probed(self) -> Iterable[str]:
        return self.source.probed

    @property
    def absent(self) -> set[str]:
        return self.source.absent

    @cached_property
    def _builder(self) -> Builder:
        from treebind.front.resolve.builder import Builder

        return Builder(self._resolver)

    @cached_property
    def declarations(self) -> tuple[Declaration, ...]:
        found = self._builder.build_all(filter(self._is_not_defined_elsewhere, own_entities(self._resolver)))
        implied = [entity for entity in self._resolver.types.implied if entity.is_input]
        found += self._builder.build_all(filter(self._is_not_defined_elsewhere, implied))
        resolver, comments = self._resolver, self._builder.comments
        return (*found, *constant_macros(resolver, comments), *function_macros(resolver, comments, found))

    def make_opaque(self, aliases: Sequence[Alias]) -> None:
        from treebind.model.untyped import Untyped

        if aliases and not self._untyped:
            self._untyped = Untyped(aliases)
            self.declarations = tuple(map(self._untyped.declaration, self.declarations))

    def dialect(self) -> Dialect:
        return self._dialect

    @cached_property
    def _dialect(self) -> Dialect:
        from treebind.front.resolve.dialect import dialect_of

        return dialect_of(self.source, self._root, self.declarations)

    def _is_not_defined_elsewhere(self, entity: Entity) -> bool:
        if not isinstance(entity.syntax, TagSyntax) or entity.syntax.defined:
            return True
        key = entity.scope, entity.syntax.name, entity.syntax.arguments
        if key not in self._defined:
            group = self._resolver.redeclarations.of(entity)
            self._defined[key] = any(isinstance(other.syntax, TagSyntax) and other.syntax.defined for other in group)
        return not self._defined[key]

    def rows(self, include_dirs: Iterable[str] = ()) -> list[Row]:
        """What `parse --format list` prints. This is much quicker than `declarations`."""
        from treebind.front.resolve.listing import list_rows

        return list_rows(self._resolver, include_dirs)

    @cached_property
    def files_for_nvcc(self) -> frozenset[str]:
        return cuda.files_for_nvcc(self.source)

    @cached_property
    def launches_kernels(self) -> bool:
        return cuda.launches_kernels(self.source)

    def uses_python(self, sources: Iterable[str]) -> bool:
        from treebind.front.preprocess.files import Files
        from treebind.front.preprocess.python_use import has_python_header, includes_python

        files = Files(self._options)
        found = has_python_header(self.source.sources) or any(includes_python(files, path) for path in sources)
        self.source_files |= files.stamps
        return found

    @cached_property
    def cuda_sources(self) -> tuple[CudaSource, ...]:
        from treebind.front.resolve.cuda_sources import described

        return tuple(described(self._cuda_units, self.source))

    @cached_property
    def _cuda_units(self) -> dict[str, Resolver]:
        from treebind.front.resolve.cuda_sources import read_source

        found = {path: read_source(path, self._options) for path in self._options.cuda_sources}
        self.source_files |= {
            path: stamp for unit in found.values() if unit for path, stamp in unit.loader.source.files.items()
        }
        return {path: unit for path, unit in found.items() if unit}

    def explicit_instances(self, function: Function) -> tuple[str, ...]:
        from treebind.front.resolve.cuda_sources import explicit_instances

        group = self._builder.function_templates.get(function)
        units = (self._resolver, *self._cuda_units.values()) if group else ()
        return tuple(
            dict.fromkeys(
                text for unit in units if group for text in explicit_instances(self, function, group[0], unit)
            )
        )

    def is_inline_namespace(self, name: str) -> bool:
        namespace: Namespace | None = self._root
        for part in name.split("::"):
            namespace = namespace and namespace.children.get(part)
        return namespace is not None and namespace.inline

    def is_function_macro(self, name: str) -> bool:
        return self.source.is_function_macro(name)

    def is_object_macro(self, name: str) -> bool:
        return name in self.source.macros.current and self.source.expand_at_end(name).strip() != name

    def lines_testing(self, file: str, macro: str) -> tuple[range, ...]:
        source = self.source.sources.get(file)
        return lines_testing(source, macro) if source else ()

    def inactive_text(self) -> Iterable[tuple[str, Location]]:
        return self.source.inactive

    def find(self, name: str) -> tuple[Declaration, ...]:
        return tuple(map(self._untyped.declaration, self._find(name))) if self._untyped else self._find(name)

    def _find(self, name: str) -> tuple[Declaration, ...]:
        path, operator, symbol = name.removeprefix("::").partition("operator")
        if operator and (path[-2:] not in ("", "::") or symbol[:1].isalnum() or symbol[:1] == "_"):
            path, operator, symbol = name.removeprefix("::"), "", ""
        *outer, simple = path.split("::")
        simple += operator + symbol
        lookup, loader = self._resolver.lookup, self._resolver.loader
        scope = lookup.scope_named(Name(tuple(map(Part, outer)), rooted=True), self._root, END)
        if not isinstance(scope, ClassScope | EnumScope) or simple not in scope.table:
            loader.need(simple)
        if isinstance(scope, Namespace) and simple in scope.children:
            return ()
        if scope is None and lookup.name(Name(tuple(map(Part, outer)), rooted=True), self._root, END, types=True):
            return ()
        if not isinstance(scope, ClassScope | EnumScope):
            # Overloads may be anywhere, and so may the namespace.
            found = lookup.declared(scope, simple) if scope else []
            if not any(isinstance(entity.syntax, TagSyntax | AliasSyntax) for entity in found):
                loader.load_all(self.source.mentions(operator or simple))
            scope = lookup.scope_named(Name(tuple(map(Part, outer)), rooted=True), self._root, END)
        if scope is None:
            return ()
        entities = [entity for entity in self._declared(scope, simple) if not isinstance(entity.scope, EnumScope)]
        return tuple(self._builder.build_all(entities))

    def _declared(self, scope: Scope, name: str) -> list[Entity]:
        inlines = scope.inlines if isinstance(scope, Namespace) else ()
        own = self._resolver.lookup.declared(scope, name)
        return [*own, *(entity for inline in inlines for entity in self._declared(inline, name))]

    def record(self, type_: Named) -> Record | None:
        record = self._plain_records.get(type_) or self._find_record(type_)
        # A header that is read later may still complete a class, or specialise a template.
        if record and record.complete and type_.args is None and type_.parent is None:
            self._plain_records[type_] = record
        return record

    def _find_record(self, type_: Named) -> Record | None:
        if self._untyped and type_.name in self._untyped.records:
            return self._untyped.records[type_.name]
        classes = self._resolver.classes
        scope = classes.class_scope(type_)
        if scope is None and type_.args is None and (declared := classes.declarations(type_)):
            scope = classes.open(declared[0])
        return self._builder.record(scope, self._resolver.redeclarations.of(scope.entity)) if scope else None

    def enum(self, type_: Named) -> Enum | None:
        classes = self._resolver.classes
        declared = classes.declarations(type_)
        entity = classes.definition(type_) or declared[0] if declared else None
        if entity is None or not isinstance(entity.inner, EnumScope):
            return None
        return self._builder.enum(entity.inner, self._resolver.redeclarations.of(entity))

    def elaboration(self, type_: Named) -> str:
        from treebind.front.resolve.dialect import prelude_names

        declared = self._resolver.classes.declarations(type_) if type_.args is None else []
        if not declared or not isinstance(syntax := declared[0].syntax, TagSyntax) or syntax.handle:
            return ""
        scope = declared[0].scope
        if isinstance(scope, Namespace) and syntax.key != "class":
            self._resolver.loader.need_function(syntax.name)
        values = FunctionSyntax | VariableSyntax | EnumeratorSyntax
        hidden = any(isinstance(entity.syntax, values) for entity in scope.table[syntax.name])
        hidden = hidden or (scope is self._root and syntax.name in prelude_names()["library_values"])
        return f"{syntax.key} " if hidden else ""

    def instantiate(self, function: Function, arguments: str) -> Function | None:
        group, words = self._builder.function_templates.get(function), tokenize(self.source.expand_at_end(arguments))
        if group is None or words[:1] != ("<",) or words[-1] != ">":
            return None
        resolved = self._resolver.types.arguments(read_arguments(words[1:-1]), group[0].scope, END)
        bindings = self._resolver.classes.bind(group, resolved)
        return self._builder.function(group[0], group, bindings) if bindings else None

    def instances_of(self, template: Function) -> list[tuple[Arguments, Function]]:
        from treebind.front.resolve.instances import function_instances

        return list(function_instances(self._builder, template))

    def instantiated_classes(self) -> list[Named]:
        from treebind.front.resolve.instances import instantiated_classes

        return list(instantiated_classes(self._resolver))

    def body(self, function: Function) -> FunctionBody | None:
        """A function's definition, which is parsed when its tree is asked for. None if no header has one."""
        return self._builder.body(function)

    def read_implementation(self, options: ParseOptions, diagnostics: Diagnostics) -> None:
        from treebind.front.implementation import Implementation

        implementation = Implementation(options, diagnostics)
        self.translations = implementation.translations
        self.source.files |= implementation.files
        self.source.absent |= implementation.absent

    @property
    def loaded(self) -> list[Entity]:
        """The declarations at namespace scope in the headers that have been parsed so far. It only grows."""
        return self._resolver.loader.loaded

    def read_type_named(self, name: str) -> None:
        self._resolver.loader.need(name)

    def read_function_named(self, name: str) -> None:
        """Parse the headers that may declare it, unless the name is too common for that to be quick."""
        chunks = list(islice(self.source.mentions(name), _MOST_MENTIONS + 1)) if name.isidentifier() else []
        self._resolver.loader.load_all(chunks if len(chunks) <= _MOST_MENTIONS else ())

    def parse_type(self, text: str) -> Type:
        syntax = read_type(tokenize(self.source.expand_at_end(text)))
        return Opaque(text, "unreadable") if syntax is None else self._resolver.types.resolve(syntax, self._root, END)

    def is_hashable(self, type_: Named) -> bool:
        resolver = self._resolver
        if definition := resolver.classes.definition(type_):
            file = definition.location.file
            resolver.loader.load_all(self._chunks_by_file[file])
        wanted = canonical(unqualified(type_))
        for entity in resolver.lookup.declared(resolver.lookup.std, "hash"):
            syntax = entity.syntax
            if isinstance(syntax, ClassSyntax) and syntax.defined and syntax.arguments:
                scope = placeholders(entity.scope, syntax.head.template)
                pattern = resolver.types.arguments(syntax.arguments, scope, entity.position)[0]
                if not isinstance(pattern, ValueArgument) and _covers(canonical(pattern), wanted, syntax):
                    return True
        return False

    @cached_property
    def _chunks_by_file(self) -> dict[str, list[Chunk]]:
        chunks: dict[str, list[Chunk]] = {}
        for chunk in self.source.chunks:
            chunks.setdefault(chunk.file, []).append(chunk)
        return chunks


def _covers(pattern: Type, type_: Type, specialisation: ClassSyntax) -> bool:
    parameters = specialisation.head.template
    if not parameters or not (isinstance(pattern, Named) and isinstance(type_, Named)):
        return pattern == type_
    return pattern.name == type_.name and deduce(parameters, (pattern,), (type_,)) is not None
