"""The model of one translation unit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from treebind.diagnostics import Diagnostics
from treebind.model.declarations import Declaration, Enum, Function, Macro, Record
from treebind.model.types import Named, Opaque, Type, ValueArgument, unqualified
from treebind.parse.grammar import read_arguments, read_type
from treebind.parse.syntax import ClassSyntax, Name, Part, TagSyntax, UsingSyntax
from treebind.parse.tokens import TooDeepError, is_name, tokenize
from treebind.resolve.builder import Builder
from treebind.resolve.classes import placeholders
from treebind.resolve.deduction import deduce
from treebind.resolve.identity import canonical
from treebind.resolve.resolver import Resolver
from treebind.resolve.scopes import END, ClassScope, Entity, EnumScope, Namespace, Scope

if TYPE_CHECKING:
    from treebind.preprocess import Chunk, Preprocessed
    from treebind.preprocess.files import FileStamp


class Unit:
    """Implements `treebind.model.unit.Model`, which documents the methods."""

    def __init__(self, source: Preprocessed, diagnostics: Diagnostics) -> None:
        self.source = source
        self._resolver = Resolver(source, diagnostics)
        self._builder = Builder(self._resolver)
        self._root = self._resolver.loader.root
        self._resolver.loader.load_inputs()

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.source.inputs

    @property
    def roots(self) -> tuple[str, ...]:
        return self.source.roots

    def roots_for(self, files: Iterable[str]) -> tuple[str, ...]:
        return self.source.roots_for(files)

    @property
    def files(self) -> dict[str, FileStamp]:
        return self.source.files

    @property
    def absent(self) -> set[str]:
        return self.source.absent

    @cached_property
    def declarations(self) -> tuple[Declaration, ...]:
        found = self._builder.build_all(self._own_entities())
        implied = [e for e in self._resolver.types.implied if e.fragment.chunk_at(e.syntax.row).is_input]
        return (*found, *self._builder.build_all(filter(self._is_own, implied)), *self._macros())

    def _own_entities(self) -> Iterator[Entity]:
        resolver = self._resolver
        for entity in sorted(resolver.loader.entities, key=lambda entity: entity.position):
            syntax = entity.syntax
            if syntax.name in resolver.loader.qualified:
                resolver.lookup.settle(syntax.name)
            if self._is_own(entity):
                yield entity

    def _is_own(self, entity: Entity) -> bool:
        """Whether it stands at namespace scope for something of the inputs."""
        syntax, scope = entity.syntax, entity.scope
        if isinstance(scope, ClassScope):  # A nested class that is defined outside, for a class of another header.
            outer = scope.entity
            return isinstance(syntax, TagSyntax) and not outer.fragment.chunk_at(outer.syntax.row).is_input
        if not isinstance(scope, Namespace) or scope.anonymous:
            return False
        if syntax.qualifier is not None and not entity.settled and not isinstance(syntax, UsingSyntax):
            self._report_unplaced(entity)
            return False
        if isinstance(syntax, TagSyntax) and not syntax.defined:
            group = self._builder.redeclarations.of(entity)
            return not any(isinstance(other.syntax, TagSyntax) and other.syntax.defined for other in group)
        return True

    def _report_unplaced(self, entity: Entity) -> None:
        parts = entity.syntax.qualifier.parts if entity.syntax.qualifier else ()
        if all(part.arguments is None for part in parts):
            owner = "::".join(part.name for part in parts)
            message = f"skipped '{owner}::{entity.syntax.name}': no header declares '{owner}'"
            location = entity.fragment.locate(entity.syntax.row)
            self._resolver.diagnostics.warn("unknown-scope", message, location, "add its header's folder with -I")

    def _macros(self) -> Iterator[Macro]:
        for name, expansion, location, end_line in self.source.macro_constants():
            words = tokenize(expansion)
            if ";" in words or "{" in words[:1] or (len(words) > 1 and is_name(words[0]) and is_name(words[1])):
                continue
            try:
                value = self._resolver.values.evaluate(words, self._root, END, search=False).constant
            except TooDeepError:
                continue
            if value is not None:
                doc = self._builder.comments.of_macro(location, end_line)
                yield Macro(name=name, scope="", location=location, doc=doc, value=value)

    def is_inline_namespace(self, name: str) -> bool:
        namespace: Namespace | None = self._root
        for part in name.split("::"):
            namespace = namespace and namespace.children.get(part)
        return namespace is not None and namespace.inline

    def is_function_macro(self, name: str) -> bool:
        return self.source.is_function_macro(name)

    def is_object_macro(self, name: str) -> bool:
        return name in self.source.macros.current and self.source.expand_at_end(name).strip() != name

    def find(self, name: str) -> tuple[Declaration, ...]:
        path, operator, symbol = name.removeprefix("::").partition("operator")
        if operator and (path[-2:] not in ("", "::") or symbol[:1].isalnum() or symbol[:1] == "_"):
            path, operator, symbol = name.removeprefix("::"), "", ""
        *outer, simple = path.split("::")
        simple += operator + symbol
        lookup, loader = self._resolver.lookup, self._resolver.loader
        loader.need(simple)
        scope = lookup.scope_named(Name(tuple(map(Part, outer)), rooted=True), self._root, END)
        if not isinstance(scope, ClassScope | EnumScope):
            # Overloads may be anywhere, and so may the namespace.
            found = lookup.declared(scope, simple) if scope else []
            if not any(isinstance(entity.syntax, TagSyntax) for entity in found):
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
        classes = self._resolver.classes
        scope = classes.class_scope(type_)
        if scope is not None:
            return self._builder.record(scope, self._builder.redeclarations.of(scope.entity))
        declared = [entity for entity in classes.declarations(type_) if isinstance(entity.syntax, ClassSyntax)]
        found = self._builder.tag(declared[0], declared[:1]) if declared and type_.args is None else None
        return found if isinstance(found, Record) else None

    def enum(self, type_: Named) -> Enum | None:
        classes = self._resolver.classes
        declared = classes.declarations(type_)
        entity = declared and (classes.definition(type_) or declared[0])
        found = self._builder.tag(entity, self._builder.redeclarations.of(entity)) if entity else None
        return found if isinstance(found, Enum) else None

    def instantiate(self, function: Function, arguments: str) -> Function | None:
        group, words = self._builder.function_templates.get(function), tokenize(self.source.expand_at_end(arguments))
        if group is None or words[:1] != ("<",) or words[-1] != ">":
            return None
        resolved = self._resolver.types.arguments(read_arguments(words[1:-1]), group[0].scope, END)
        bindings = self._resolver.classes.bind(group, resolved)
        return bindings and self._builder.function(group[0], group, bindings)

    def parse_type(self, text: str) -> Type:
        syntax = read_type(tokenize(self.source.expand_at_end(text)))
        return Opaque(text, "unreadable") if syntax is None else self._resolver.types.resolve(syntax, self._root, END)

    def is_hashable(self, type_: Named) -> bool:
        resolver = self._resolver
        if definition := resolver.classes.definition(type_):
            file = definition.fragment.locate(definition.syntax.row).file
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
