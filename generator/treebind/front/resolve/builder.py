"""Builds the model's declarations from entities, merging redeclarations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypedDict

from treebind.base.diagnostics import Location
from treebind.base.structs import replace
from treebind.front.parse.syntax import (
    AliasSyntax,
    ArrayOf,
    ClassSyntax,
    FunctionSyntax,
    Name,
    ParameterSyntax,
    TagSyntax,
    TemplateParameterSyntax,
    TypeSyntax,
    Unread,
    UsingSyntax,
    VariableSyntax,
)
from treebind.front.parse.tokens import TooDeepError, Words, is_name, join, tokenize
from treebind.front.resolve.classes import is_constrained_type, placeholders
from treebind.front.resolve.docs import NO_DOC, Comments
from treebind.front.resolve.function_body import FunctionBody
from treebind.front.resolve.qualify import qualified_code
from treebind.front.resolve.scopes import ClassScope, Entity, EnumScope, Namespace, Scope, namespace_of
from treebind.front.resolve.validity import CONSTRAINT, why_invalid
from treebind.model import arithmetic
from treebind.model.declarations import (
    Access,
    Alias,
    Base,
    Declaration,
    Declared,
    Doc,
    Enum,
    Enumerator,
    Expression,
    Function,
    Parameter,
    Record,
    TemplateParameter,
    Unreadable,
    Using,
    Variable,
)
from treebind.model.types import FunctionType, Named, Type, unaliased, unqualified

if TYPE_CHECKING:
    from treebind.front.resolve.resolver import Resolver

_FUNCTION_CUDA: frozenset[Any] = frozenset({"host", "device", "global"})
_VARIABLE_CUDA: frozenset[Any] = frozenset({"device", "constant", "shared", "managed"})


class _Common(TypedDict):
    name: str
    scope: str
    location: Location
    access: Access
    doc: Doc
    deprecated: str | None
    attributes: tuple[str, ...]
    template: tuple[TemplateParameter, ...] | None
    guesses: tuple[str, ...]


class Builder:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.types = resolver.types
        self.comments = Comments(resolver.source)
        self.redeclarations = resolver.redeclarations
        self.function_templates: dict[Function, list[Entity]] = {}
        self._expressions: dict[tuple[Words, Type, Scope | None], Expression] = {}
        self._functions: dict[tuple[object, ...], Entity] = {}
        self._records: dict[ClassScope, Record] = {}

    def build_all(self, entities: Iterable[Entity]) -> list[Declaration]:
        """The declarations, each at the place of the first of its entities."""
        found: list[Declaration] = []
        done: set[Entity] = set()
        for entity in entities:
            if entity not in done:
                try:
                    group = self.redeclarations.of(entity)
                    done.update(group)
                    found += self._build(entity, group)
                except (RecursionError, TooDeepError):
                    found.append(self._too_deep(entity))
        return found

    def _too_deep(self, entity: Entity) -> Unreadable:
        common, why = self._common(entity, [entity]), "its types are nested too deeply"
        self.resolver.diagnostics.warn("not-cpp", f"cannot read '{entity.syntax.name}': {why}", common["location"])
        return Unreadable(**common, why=why)

    def _build(self, entity: Entity, group: list[Entity]) -> Iterable[Declaration]:
        self.types.current = entity
        match syntax := entity.syntax:
            case FunctionSyntax():
                if (variable := self.redeclarations.as_variable(entity, syntax)) is not None:
                    return (self._variable(entity, variable, [entity]),)
                return (self.function(entity, group),)
            case VariableSyntax():
                return (_as_function(self._variable(entity, syntax, group), entity),)
            case AliasSyntax():
                return self._alias(entity, syntax)
            case TagSyntax():
                return self._tag(entity, group)
            case UsingSyntax():
                return (self._using(entity, syntax),)
            case Unread():
                return (Unreadable(**self._common(entity, group), why=syntax.why, objective_c=syntax.objective_c),)
        return ()

    def _common(self, entity: Entity, group: list[Entity], scope: Scope | None = None) -> _Common:
        syntax, head = entity.syntax, entity.syntax.head
        scope = scope or entity.scope
        doc, attributes = self._doc(entity), head.attributes
        for other in group:
            if other is not entity:
                attributes += other.syntax.head.attributes
                doc = _merged(doc, self._doc(other))
        attributes = attributes and tuple(each for each in attributes if each[:1] != (CONSTRAINT,))
        template = None
        if head.template is not None or syntax.arguments is not None:
            template = tuple(map(_template_parameter, head.template or ()))
        return {
            "name": scope.qualify(syntax.name),
            "scope": scope.name,
            "location": entity.location,
            "access": group[0].syntax.head.access,
            "doc": doc,
            "deprecated": _deprecation(attributes) if attributes else None,
            "attributes": tuple(dict.fromkeys(map(join, attributes))) if attributes else (),
            "template": template,
            "guesses": head.guesses and tuple(f"{name} is an undefined macro" for name in dict.fromkeys(head.guesses)),
        }

    def _doc(self, entity: Entity) -> Doc:
        syntax, head = entity.syntax, entity.syntax.head
        has_body = isinstance(syntax, TagSyntax) or getattr(syntax, "body", None) is not None
        beside = head.ends_row and not (has_body and head.last_row != syntax.row)  # Not `}  // end of class`.
        first = head.first_row if head.starts_row else None
        return self.comments.of_rows(entity.fragment, first, head.last_row if beside else None)

    def expression(self, words: Words, type_: Type, scope: Scope, at: int) -> Expression:
        if scope.dependent:
            return Expression(join(words))
        key = words, type_, scope if any(map(is_name, words)) else None
        if key not in self._expressions:
            value, code = (
                self.resolver.values.initial(words, type_, scope, at),
                qualified_code(self.resolver, words, scope, at),
            )
            self._expressions[key] = Expression(join(words), code, value.constant, value.null)
        return self._expressions[key]

    def function(self, entity: Entity, group: list[Entity], scope: Scope | None = None) -> Function:
        """`scope` binds a template's parameters."""
        syntax = entity.syntax
        assert isinstance(syntax, FunctionSyntax)
        signature, at = syntax.signature, entity.position
        specifiers, definition = syntax.head.specifiers, entity
        for other in group:
            specifiers |= other.syntax.head.specifiers
            if getattr(other.syntax, "body", None) is not None:
                definition = other
        defined = definition.syntax
        assert isinstance(defined, FunctionSyntax)
        friend = "friend" in syntax.head.specifiers
        member = isinstance(entity.scope, ClassScope) and not friend
        common = self._common(entity, group, namespace_of(entity.scope) if friend else None)
        if friend:
            common["access"] = "public"
        if scope is not None:
            common["template"] = None
        inner = scope or placeholders(entity.scope, syntax.head.template)
        source = defined if definition.scope is entity.scope and not syntax.head.template else syntax
        qualifiers = signature.qualifiers
        parameters = self._parameters(entity, group, inner)
        function = Function(
            **common,
            kind="method" if member and syntax.kind == "function" else syntax.kind,
            result=self.resolver.calls.result_type(source, inner, at),
            parameters=parameters,
            invalid=why_invalid(self.resolver, group, definition, parameters),
            variadic=signature.variadic,
            const="const" in qualifiers,
            volatile="volatile" in qualifiers,
            ref_qualifier="&" if "&" in qualifiers else "&&" if "&&" in qualifiers else "",
            static="static" in specifiers or (member and syntax.allocates),
            virtual="virtual" in specifiers or "override" in specifiers or "final" in specifiers,
            pure="pure" in specifiers,
            final="final" in specifiers,
            explicit="explicit" in specifiers,
            noexcept=self.types.is_noexcept(signature, inner, at),
            constexpr="constexpr" in specifiers,
            consteval="consteval" in specifiers,
            deleted="deleted" in specifiers,
            defaulted="defaulted" in syntax.head.specifiers,
            defined=defined.body is not None or "defaulted" in specifiers,
            extern_c=not member and (entity.extern_c or "extern_c" in specifiers),
            cuda=_FUNCTION_CUDA & specifiers,
            written_name=entity.fragment.renames.get((syntax.row, syntax.name)),
        )
        if function.template:
            self.function_templates[function] = group
        self._functions.setdefault(_overload(function), entity)
        return function

    def body(self, function: Function) -> FunctionBody | None:
        entity = self._functions.get(_overload(function))
        if entity is None:
            return None
        if not function.defined:  # The definition may be in a header that nothing has needed yet.
            name = entity.syntax.name.lstrip("~")
            self.resolver.loader.load_all(self.resolver.source.mentions(tokenize(name)[0]))
        is_friend = "friend" in entity.syntax.head.specifiers
        group = self.redeclarations.of_friend(entity) if is_friend else self.redeclarations.of(entity)
        return next((FunctionBody(other) for other in group if getattr(other.syntax, "body", None)), None)

    def _parameters(self, entity: Entity, group: list[Entity], scope: Scope) -> tuple[Parameter, ...]:
        assert isinstance(entity.syntax, FunctionSyntax)
        written = entity.syntax.signature.parameters
        found = []
        for index, (parameter, type_) in enumerate(
            self.types.parameters(entity.syntax.signature, scope, entity.position)
        ):
            name, default = parameter.name, None
            if parameter.pack:
                found.append(Parameter(name and (name if scope.dependent else f"{name}{index}"), type_))
                continue
            for other in (entity, *group) if len(group) > 1 else group:
                same = _nth_parameter(other, written.index(parameter) if len(written) <= index else index) or parameter
                name = name or same.name
                if same.default and default is None:
                    place = scope if other.scope is entity.scope else other.scope
                    default = self.expression(same.default, type_, place, other.position)
            attributes = (*_attributes(index, entity, *group), *_variable_bound(parameter.type, found))
            found.append(Parameter(name, type_, default, attributes))
        return tuple(found)

    def _variable(self, entity: Entity, syntax: VariableSyntax, group: list[Entity]) -> Variable:
        specifiers, source, defining = syntax.head.specifiers, entity, syntax
        for other in group:
            if isinstance(other.syntax, VariableSyntax) and other.syntax.initializer:
                source, defining = other, other.syntax
                specifiers |= other.syntax.head.specifiers - {"static"}
        scope = placeholders(entity.scope, syntax.head.template)
        values = self.resolver.values
        plain = source.syntax is defining and scope is source.scope
        type_ = (values.of_entity(source) if plain else values.of_variable(defining, scope, source.position)).type
        type_ = type_ or self.types.resolve(syntax.type, scope, entity.position)
        words = defining.initializer
        if words and defining.direct:
            words = words[1:-1] if "," not in words else ("{", *words[1:-1], "}")
        owner = entity.scope
        field = isinstance(owner, ClassScope) and "static" not in specifiers
        return Variable(
            **self._common(entity, group),
            kind="field" if field else "variable",
            type=type_,
            initializer=self.expression(words, type_, scope, source.position) if words else None,
            static="static" in specifiers,
            constexpr="constexpr" in specifiers,
            extern=not defining.initializer and ("extern" in specifiers or "extern_c" in specifiers),
            inline="inline" in specifiers,
            mutable="mutable" in specifiers,
            thread_local="thread_local" in specifiers,
            bit_field=syntax.bit_field,
            bit_width=values.integer(syntax.width, scope, entity.position) if syntax.width else None,
            in_union=field and isinstance(owner, ClassScope) and owner.syntax.key == "union",
            cuda=_VARIABLE_CUDA & specifiers,
        )

    def _alias(self, entity: Entity, syntax: AliasSyntax) -> Iterable[Alias]:
        common = self._common(entity, [entity])
        if not syntax.head.template:
            self.types.apply([entity], None)  # In order, so that a long chain of aliases needs no deep recursion.
        target = self.types.alias_target(syntax, placeholders(entity.scope, syntax.head.template), entity.position)
        return () if self.redeclarations.names_itself(entity, syntax) else (Alias(**common, target=target),)

    def _using(self, entity: Entity, syntax: UsingSyntax) -> Using:
        qualifier, lookup = syntax.qualifier or Name(()), self.resolver.lookup
        common, constructors = self._common(entity, [entity]), False
        owner = (
            None
            if isinstance(entity.scope, ClassScope)
            else lookup.name(qualifier, entity.scope, entity.position, types=True, search=False)
        )
        if isinstance(entity.scope, ClassScope) or isinstance(owner, list):
            source = self.types.resolve(qualifier, entity.scope, entity.position)
            plain = unqualified(source)
            prefix = plain.name if isinstance(plain, Named) else "::".join(part.name for part in qualifier.parts)
            names = (prefix.rpartition("::")[2], qualifier.parts[-1].name if qualifier.parts else "")
            constructors = isinstance(entity.scope, ClassScope) and syntax.name in names
            return Using(**common, source=source, target=f"{prefix}::{syntax.name}", constructors=constructors)
        found = lookup.referent(entity, types=False, search=False)
        if isinstance(found, list):
            return Using(**common, source=None, target=found[0].scope.qualify(syntax.name))
        prefix = owner.name if isinstance(owner, Namespace) else "::".join(part.name for part in qualifier.parts)
        return Using(**common, source=None, target=f"{prefix}::{syntax.name}".removeprefix("::"))

    def _tag(self, entity: Entity, group: list[Entity]) -> Iterable[Declaration]:
        entity = next((e for e in group if isinstance(e.syntax, TagSyntax) and e.syntax.defined), entity)
        if isinstance(entity.inner, EnumScope):
            return (self.enum(entity.inner, group),)
        scope = self.resolver.classes.open(entity)
        assert scope is not None
        record = self.record(scope, group)
        if entity.syntax.name:
            return (record,)
        return [_lifted(member, scope.syntax) for member in record.members]

    def record(self, scope: ClassScope, group: list[Entity]) -> Record:
        if scope in self._records:
            return self._records[scope]
        entity, syntax = scope.entity, scope.syntax
        common = self._common(entity, group)
        instantiated = entity.inner is not scope
        if instantiated:
            common["template"] = None
        bases = self.resolver.classes.written_bases(scope)
        friends = [e for e in scope.friends if isinstance(e.syntax, FunctionSyntax) and _is_own_friend(e.syntax)]
        unread = [e for e in scope.friends if isinstance(e.syntax, Unread)]
        self._records[scope] = record = Record(
            **common,
            key="union" if syntax.key == "union" else "class" if syntax.key == "class" else "struct",
            complete=syntax.defined,
            unnamed=syntax.unnamed,
            final=syntax.final,
            bases=tuple(Base(type_, base.access, base.virtual) for base, type_ in bases),
            members=tuple(self.build_all((*scope.members, *unread))),
            friends=tuple(self.function(e, self.redeclarations.of_friend(e)) for e in friends),
            instance=scope.type if instantiated or syntax.head.template == () or scope.type.parent else None,
        )
        return record

    def enum(self, scope: EnumScope, group: list[Entity]) -> Enum:
        syntax, common = scope.syntax, self._common(scope.entity, group)
        if syntax.unnamed:
            common["name"] = common["scope"]
        enumerators = []
        for member, written in zip(scope.members, syntax.enumerators, strict=True):
            value = self.resolver.values.of_enumerator(member)
            own = self._common(member, [member])
            own["access"] = common["access"]
            text = join(written.value) if written.value else ""
            enumerators.append(Enumerator(**own, value=value, text=text))
        underlying = self.types.fixed_underlying(scope) if syntax.underlying else None
        return Enum(
            **common,
            scoped=syntax.scoped,
            unnamed=syntax.unnamed,
            underlying=underlying,
            enumerators=tuple(enumerators),
            complete=syntax.defined,
        )


def _overload(function: Function) -> tuple[object, ...]:
    """One row may declare several overloads, and a template has instances."""
    types = [parameter.type for parameter in function.parameters]
    return function.name, function.location, function.const, function.ref_qualifier, *types


def _template_parameter(written: TemplateParameterSyntax) -> TemplateParameter:
    kind = "type" if is_constrained_type(written) else written.kind
    return TemplateParameter(written.name, kind, written.pack, join(written.default.words) if written.default else None)


def _is_own_friend(syntax: FunctionSyntax) -> bool:
    """Whether it declares a function, and does not just name one of another class or a template's instance."""
    return syntax.qualifier is None and syntax.arguments is None


def _variable_bound(type_: TypeSyntax, earlier: list[Parameter]) -> tuple[str, ...]:
    """C's `items[n]` says what this attribute does."""
    if isinstance(type_, ArrayOf) and any(each.name in type_.length for each in earlier):
        return (f"counted_by({join(type_.length)})",)
    return ()


def _attributes(index: int, *declarations: Entity) -> tuple[str, ...]:
    lists = [found for each in declarations if (found := getattr(each.syntax, "parameter_attributes", ()))]
    return (
        tuple(dict.fromkeys(join(words) for each in lists for own in each[index : index + 1] for words in own))
        if lists
        else ()
    )


def _nth_parameter(entity: Entity, index: int) -> ParameterSyntax | None:
    parameters = entity.syntax.signature.parameters if isinstance(entity.syntax, FunctionSyntax) else ()
    return parameters[index] if index < len(parameters) else None


def _as_function(variable: Variable, entity: Entity) -> Variable | Function:
    """`callback_type name;` declares a function if the type is a function's."""
    type_ = unaliased(variable.type)
    if not isinstance(type_, FunctionType):
        return variable
    specifiers = entity.syntax.head.specifiers
    return Function(
        **{name: getattr(variable, name) for name in Declared.__struct_fields__},
        kind="method" if isinstance(entity.scope, ClassScope) else "function",
        result=type_.result,
        parameters=tuple(Parameter("", parameter) for parameter in type_.parameters),
        variadic=type_.variadic,
        const=type_.const,
        static=variable.static,
        virtual="virtual" in specifiers,
        pure="virtual" in specifiers and variable.initializer is not None,
        noexcept=type_.noexcept,
        extern_c=entity.extern_c or "extern_c" in specifiers,
    )


def _lifted(member: Declaration, anonymous: ClassSyntax) -> Declaration:
    """A member of an anonymous union or struct, as a member of the scope around it."""
    if anonymous.head.access != "public":
        member = replace(member, access=anonymous.head.access)
    if anonymous.key == "union" and isinstance(member, Variable):
        return replace(member, in_union=True)
    return member


def _merged(first: Doc, second: Doc) -> Doc:
    if second is NO_DOC or first == second:
        return first
    rules = tuple(dict.fromkeys(first.rules + second.rules))
    return Doc(first.text or second.text, first.directions or second.directions, rules)


def _deprecation(attributes: tuple[Words, ...]) -> str | None:
    for attribute in attributes:
        head = attribute[: attribute.index("(")] if "(" in attribute else attribute
        if head and head[-1].strip("_") == "deprecated":
            literals = [word for word in attribute if word.endswith('"')]
            return str(arithmetic.string_literal(literals).constant or "").encode(errors="replace").decode()
    return None
