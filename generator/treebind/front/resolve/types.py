"""Turns types as written into the model's types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, assert_never

from treebind.base.structs import replace
from treebind.front.parse.syntax import (
    AUTO,
    AliasSyntax,
    Argument,
    ArrayOf,
    ClassSyntax,
    Decltype,
    EnumSyntax,
    Head,
    Name,
    ParameterSyntax,
    PointerTo,
    Qualified,
    ReferenceTo,
    Signature,
    TagSyntax,
    TypeSyntax,
    words_in,
)
from treebind.front.parse.tokens import Words, join
from treebind.front.resolve import standard
from treebind.front.resolve.identity import is_dependent
from treebind.front.resolve.qualify import qualified_code
from treebind.front.resolve.scopes import (
    END,
    Bindings,
    ClassScope,
    Entity,
    EnumScope,
    Meaning,
    Namespace,
    Pack,
    Scope,
    namespace_of,
)
from treebind.model.arithmetic import INT, Value, smallest_type
from treebind.model.spelling import spell
from treebind.model.types import (
    Aliased,
    Array,
    Builtin,
    FunctionType,
    MemberPointer,
    Named,
    Opaque,
    ParameterNames,
    Pointer,
    Reference,
    Type,
    ValueArgument,
    qualified,
    unaliased,
    unqualified,
)

if TYPE_CHECKING:
    from treebind.front.resolve.resolver import Resolver

_MAX_ALIAS_CHAIN = 16
_COMPILER_TYPES: dict[str, Type] = {
    "__builtin_va_list": Named("va_list", kind="std"),
    "__int128_t": Builtin("__int128"),
    "__uint128_t": Builtin("unsigned __int128"),
}
_TYPE_ATTRIBUTES = frozenset({"vector_size", "ext_vector_type", "neon_vector_type", "mode"})
"""These make a typedef another type than the one that it spells."""
_OBJECTIVE_C = frozenset({"id", "instancetype", "SEL"})

_MOST_PARTS = 1000


class Types:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.lookup = resolver.lookup
        self.current: Entity | None = None
        """The declaration being modelled, which is where an unknown `struct X` is first declared."""
        self.failures = 0
        """How many names were found to be missing. A specialisation that needs one does not apply."""
        self.doubts = 0
        """How many types and template arguments could not be worked out."""
        self._names: dict[object, frozenset[str]] = {}
        self.implied: list[Entity] = []
        """The classes that nothing but such a use declares."""

    def resolve(self, syntax: TypeSyntax, scope: Scope, at: int) -> Type:
        found = scope.types.get(syntax)
        if found is None:
            early = self.lookup.too_early
            found = (
                self._resolve(syntax, scope, at) if self._may_use(scope, syntax) else self._outside(syntax, scope, at)
            )
            if self.lookup.too_early == early:
                scope.types[syntax] = found
        return found

    def _may_use(self, scope: Scope, syntax: TypeSyntax) -> bool:
        """False if a class cannot affect a type, so that the answer for the scope around it serves."""
        if not isinstance(scope, ClassScope) or scope.syntax.bases or scope.has_open_members:
            return True
        if (names := self._names.get(syntax)) is None:
            names = self._names[syntax] = frozenset(words_in(syntax))
        return scope.syntax.name in names or "this" in names or not scope.table.keys().isdisjoint(names)

    def _outside(self, syntax: TypeSyntax, scope: Scope, at: int) -> Type:
        assert scope.parent is not None
        return self.resolve(syntax, scope.parent, at)

    def _resolve(self, syntax: TypeSyntax, scope: Scope, at: int) -> Type:
        match syntax:
            case Name():
                return self._named(syntax, scope, at)
            case Builtin() | Opaque():
                return syntax
            case Qualified():
                return qualified(self.resolve(syntax.target, scope, at), syntax.const, syntax.volatile)
            case ReferenceTo():
                target = self.resolve(syntax.target, scope, at)
                if isinstance(inner := unaliased(target), Reference):
                    return Reference(inner.target, inner.rvalue and syntax.rvalue)
                return Reference(target, syntax.rvalue)
            case PointerTo():
                target = self.resolve(syntax.target, scope, at)
                return MemberPointer(self.resolve(syntax.owner, scope, at), target) if syntax.owner else Pointer(target)
            case ArrayOf():
                length = self.resolver.values.integer(syntax.length, scope, at) if syntax.length else None
                return Array(self.resolve(syntax.target, scope, at), length)
            case Signature():
                typed = self.parameters(syntax, scope, at)
                parameters, names = tuple(type_ for _, type_ in typed), ParameterNames(each.name for each, _ in typed)
                result, noexcept = self.resolve(syntax.result, scope, at), self.is_noexcept(syntax, scope, at)
                return FunctionType(result, parameters, syntax.variadic, noexcept, "const" in syntax.qualifiers, names)
            case Decltype():
                return self._decltype(syntax.words, scope, at)
            case _:
                assert_never(syntax)

    def _decltype(self, words: Words, scope: Scope, at: int) -> Type:
        if words == ("auto",):
            return AUTO
        if scope.dependent:
            return Opaque(f"decltype({join(words)})", "dependent")
        found = self.resolver.values.declared_type(words, scope, at)
        self.doubts += found is None
        return found or Opaque(
            f"decltype({qualified_code(self.resolver, words, scope, at) or join(words)})", "decltype"
        )

    def parameters(self, signature: Signature, scope: Scope, at: int) -> list[tuple[ParameterSyntax, Type]]:
        """Each parameter with its type. A pack with known arguments gives one for each."""
        found = []
        for parameter in signature.parameters:
            if parameter.pack:
                found += [(parameter, self.resolve(parameter.type, each, at)) for each in expansions(scope)]
            else:
                found.append((parameter, self.resolve(parameter.type, scope, at)))
        if len(found) == 1 and not found[0][0].name and unaliased(found[0][1]) == Builtin("void"):
            return []
        return found

    def is_noexcept(self, signature: Signature, scope: Scope, at: int) -> bool:
        condition = signature.noexcept
        if condition is None or condition == ("true",):
            return condition is not None
        return self.resolver.values.integer(condition, scope, at) != 0

    def _named(self, name: Name, scope: Scope, at: int) -> Type:
        simple = name.parts[0].name if len(name.parts) == 1 else ""
        if simple in _COMPILER_TYPES:
            return _COMPILER_TYPES[simple]
        # What a template does not find may well come from a dependent base, so other headers are not searched.
        search = not (simple and (name.key or simple in _OBJECTIVE_C or (scope.dependent and simple.islower())))
        found = self.lookup.name(name, scope, at, types=True, search=search)
        if isinstance(found, list) and simple and name.key and isinstance(found[0].syntax, AliasSyntax):
            found = None  # In `typedef struct T T;` the first T is never the second.
        if found is None and simple and name.key and name.key != "enum":
            found = self._imply(name, scope)
        if found is None or isinstance(found, Namespace):
            return self._unknown(name, scope, at)
        return self.of_meaning(found, name.parts[-1].arguments if name.parts else None, scope, at)

    def _imply(self, name: Name, scope: Scope) -> Meaning:
        if self.current is None:
            return None
        place = self.current.syntax
        syntax = ClassSyntax(name.parts[0].name, place.row, place.order - 1, Head(place.row), key=name.key)
        entity = Entity(syntax, namespace_of(scope), self.current.fragment)
        entity.position = -1
        entity.scope.declare(entity)
        self.implied.append(entity)
        return [entity]

    def _unknown(self, name: Name, scope: Scope, at: int) -> Type:
        self.failures += len(name.parts) > 1
        if name.origin is not None or not name.parts:
            return Opaque("::".join(("decltype(...)", *(part.name for part in name.parts))), "decltype")
        first = name.parts[0]
        if first.name in _OBJECTIVE_C and len(name.parts) == 1:
            protocols = ", ".join(join(argument.words) for argument in first.arguments or ())
            return Opaque(f"{first.name}<{protocols}>" if protocols else first.name, "objective-c")
        from_std = not name.rooted and first.name.islower() and self.lookup.uses_std(scope)
        from_std = from_std and not self.resolver.source.missing_includes
        type_: Named | None = None
        for part in name.parts:
            arguments = None if part.arguments is None else self.arguments(part.arguments, scope, at)
            prefix = f"{type_.name}::" if type_ else "std::" * from_std
            parent = type_ and (type_.parent if type_.args is None else type_)
            type_ = Named(prefix + part.name, arguments, "std" if from_std else "unknown", parent)
        assert type_ is not None
        return type_

    def unresolved_member(self, owner: Type, name: str) -> Type | None:
        """`owner::name` where the owner's members cannot be known."""
        if is_dependent(owner):
            return Opaque(f"{spell(owner)}::{name}", "dependent")
        self.doubts += isinstance(owner, Opaque)
        return Opaque(f"{owner.spelling}::{name}", owner.why) if isinstance(owner, Opaque) else None

    def of_meaning(self, found: Meaning, arguments: tuple[Argument, ...] | None, scope: Scope, at: int) -> Type:
        """The type that a look-up found, given the template arguments that follow the name."""
        resolved = None if arguments is None else self.arguments(arguments, scope, at)
        applied = self.apply(found, resolved)
        return Opaque("?", "unreadable") if isinstance(applied, Value) else applied

    def apply(self, found: Meaning, arguments: tuple[Type | ValueArgument, ...] | None) -> Type | Value:
        if arguments and _is_huge(arguments):
            return Opaque(f"a type that is made of more than {_MOST_PARTS:,} others", "unreadable")
        if isinstance(found, list):
            entity = found[0]
            if isinstance(entity.syntax, AliasSyntax):
                return self._alias(entity, entity.syntax, arguments)
            type_ = self.of_tag(entity)
            return replace(type_, args=arguments) if arguments is not None and isinstance(type_, Named) else type_
        if isinstance(found, Value):
            return found
        if found is None or isinstance(found, Namespace | ValueArgument | Pack):
            return Opaque("?", "unreadable")
        if arguments is None:
            return found
        if isinstance(found, Named):
            if found.kind == "std" and found.parent is None:
                return standard.named(found.name, arguments, self.underlying)
            return replace(found, args=arguments)
        return Opaque(spell(Named(spell(found), arguments)), "dependent")

    def of_tag(self, entity: Entity) -> Type:
        """The type of a class or enum; for a template, its name without arguments."""
        if entity.type is None:
            syntax, scope = entity.syntax, entity.scope
            if not isinstance(syntax, TagSyntax):
                return Opaque(scope.qualify(syntax.name), "unreadable")
            if isinstance(syntax, EnumSyntax) and syntax.unnamed:
                first = (
                    qualified_code(self.resolver, (syntax.enumerators[0].name,), scope, END)
                    if syntax.enumerators
                    else None
                )
                return Opaque(f"decltype({first or 0})", "unnamed-enum" if first else "decltype")
            name = scope.qualify(syntax.name or syntax.handle)
            entity.type = Named(name, None, "enum" if isinstance(syntax, EnumSyntax) else "class", scope.instance)
            self.resolver.classes.remember(entity.type, scope, syntax.handle or syntax.name)
        return entity.type

    def _alias(self, entity: Entity, syntax: AliasSyntax, arguments: tuple[Type | ValueArgument, ...] | None) -> Type:
        name = entity.scope.qualify(syntax.name)
        if syntax.head.template:
            if arguments is None:
                return Opaque(name, "dependent")
            with self.resolver.entering() as entered:
                bindings = self.resolver.classes.bind([entity], arguments) if entered else None
                if bindings is None:
                    return Opaque(spell(Named(name, arguments)), "dependent")
                return self.resolve(syntax.type, bindings, entity.position)
        if entity.type is None:
            with self.resolver.entering(entity) as entered:
                if not entered:
                    return Opaque(name, "unreadable")
                outer, self.current = self.current, entity
                target = self.alias_target(syntax, entity.scope, entity.position)
                self.current = outer
            entity.type = _aliased(name, target)
        return entity.type

    def alias_target(self, syntax: AliasSyntax, scope: Scope, at: int) -> Type:
        if any(attribute[0].strip("_") in _TYPE_ATTRIBUTES for attribute in syntax.head.attributes):
            return Opaque(scope.qualify(syntax.name), "unreadable")
        return self.resolve(syntax.type, scope, at)

    def arguments(self, arguments: tuple[Argument, ...], scope: Scope, at: int) -> tuple[Type | ValueArgument, ...]:
        found = []
        for argument in arguments:
            if argument.expands:
                found += [self.argument(argument, each, at) for each in expansions(scope, argument.words)]
            else:
                found.append(self.argument(argument, scope, at))
        return tuple(found)

    def argument(self, argument: Argument, scope: Scope, at: int) -> Type | ValueArgument:
        if argument.type is not None and not self._is_value(argument, scope, at):
            return self.resolve(argument.type, scope, at)
        words = argument.words
        if len(words) == 1 and isinstance(bound := bound_to(words[0], scope), ValueArgument):
            return bound
        value = self.resolver.values.evaluate(words, scope, at)
        number = value.constant if isinstance(value.constant, int) else None
        plain = value.type and unqualified(value.type)
        if number is not None and isinstance(plain, Builtin):
            return ValueArgument(str(number).lower() + "u" * (number >= 1 << 63), int(number))
        self.doubts += number is None
        code = qualified_code(self.resolver, words, scope, at)
        if code is None and number is not None and plain is not None:
            code = f"static_cast<{spell(plain)}>({number})"
        return ValueArgument(code or join(words), number)

    def _is_value(self, argument: Argument, scope: Scope, at: int) -> bool:
        """Whether what reads as a type is a constant, as `N` and `size()` may be."""
        syntax = argument.type
        while isinstance(syntax, Signature | ArrayOf):
            syntax = syntax.result if isinstance(syntax, Signature) else syntax.target
        if not isinstance(syntax, Name) or not syntax.parts or syntax.key or syntax in scope.types:
            return False
        last = syntax.parts[-1]
        found = self.lookup.name(syntax, scope, at, types=False, search=not scope.dependent)
        if isinstance(found, list):
            return not isinstance(found[0].syntax, TagSyntax | AliasSyntax)
        if isinstance(found, Named | Opaque) and (last.name.endswith("_v") or last.name in ("value", "npos")):
            return argument.words[0] != "typename"
        return isinstance(found, Value | ValueArgument)

    def underlying(self, type_: Type) -> Type | None:
        """The integer type that holds an enum."""
        plain = unqualified(type_)
        scope = self.resolver.classes.scope_of(plain) if isinstance(plain, Named) and plain.kind == "enum" else None
        if not isinstance(scope, EnumScope):
            return None
        if fixed := self.fixed_underlying(scope):
            return fixed
        numbers = [self.resolver.values.of_entity(member).constant for member in scope.members]
        known = [number for number in numbers if isinstance(number, int)] or [0]
        if min(known) < 0:
            return smallest_type(max(*known, ~min(known)), ("int", "long"))
        return smallest_type(max(known), ("unsigned int", "unsigned long"))

    def fixed_underlying(self, scope: EnumScope) -> Type | None:
        if scope.syntax.underlying is not None:
            return self.resolve(scope.syntax.underlying, scope.entity.scope, scope.entity.position)
        return INT if scope.syntax.scoped else None


def _aliased(name: str, target: Type) -> Type:
    if isinstance(target, Named) and target.name == name and target.args is None:
        return target  # `typedef struct T T;`
    if name in standard.BUILTINS:
        return standard.BUILTINS[name]
    inner, length = target, 0
    while isinstance(inner, Aliased):
        inner, length = inner.target, length + 1
    return Aliased(name, target if length < _MAX_ALIAS_CHAIN else unaliased(target))


def bound_to(name: str, scope: Scope | None) -> Meaning:
    while scope is not None:
        if isinstance(scope, Bindings) and name in scope.values:
            return scope.values[name]
        scope = scope.parent
    return None


def expansions(scope: Scope, words: Words | None = None) -> Iterator[Scope]:
    """A scope for each element of the packs that the words name (by default the nearest), or the scope itself."""
    packs: dict[str, Pack] = {}
    outer: Scope | None = scope
    while outer is not None and (words is not None or not packs):
        if isinstance(outer, Bindings):
            if outer.dependent and words is None:
                break
            packs |= {n: v for n, v in outer.values.items() if isinstance(v, Pack) and (words is None or n in words)}
        outer = outer.parent
    if not packs:
        yield scope
        return
    for items in zip(*(pack.items for pack in packs.values()), strict=False):
        yield Bindings(scope, dict(zip(packs, items, strict=True)))


def _is_huge(arguments: tuple[Type | ValueArgument, ...]) -> bool:
    """Each alias can double a type, and later stages walk the whole of it."""
    pending = list(arguments)
    for _ in range(_MOST_PARTS):
        if not pending:
            return False
        part = pending.pop()
        if type(part) is Named:
            pending += part.args or ()
        elif type(part) is Aliased or type(part) is Pointer or type(part) is Reference:
            pending.append(part.target)
    return True
