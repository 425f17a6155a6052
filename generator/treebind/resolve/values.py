"""The types and constant values of variables, enumerators and calls."""

from __future__ import annotations

from typing import TYPE_CHECKING

from treebind.model.types import (
    Array,
    Builtin,
    FunctionType,
    Named,
    Opaque,
    Pointer,
    Reference,
    Type,
    ValueArgument,
    is_const,
    qualified,
    unaliased,
    unqualified,
)
from treebind.parse.grammar import AUTO, VOID
from treebind.parse.syntax import Decltype, FunctionSyntax, VariableSyntax
from treebind.parse.tokens import Words, split_commas
from treebind.resolve import arithmetic
from treebind.resolve.arithmetic import BOOL, INT, SIZE, UNKNOWN
from treebind.resolve.bodies import declares_local, returned
from treebind.resolve.deduction import Arguments
from treebind.resolve.expressions import evaluate
from treebind.resolve.identity import canonical
from treebind.resolve.scopes import END, Bindings, Bound, ClassScope, Entity, EnumScope, Scope, Value
from treebind.resolve.standard import decayed

if TYPE_CHECKING:
    from treebind.resolve.resolver import Resolver

_STRINGS = ("std::string", "std::string_view")


class Values:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.types = resolver.types

    def evaluate(self, words: Words, scope: Scope, at: int, search: bool = True) -> Value:
        return evaluate(self.resolver, words, scope, at, search)

    def integer(self, words: Words, scope: Scope, at: int) -> int | None:
        constant = self.evaluate(words, scope, at).constant
        return int(constant) if isinstance(constant, int) else None

    def initial(self, words: Words, type_: Type, scope: Scope, at: int) -> Value:
        """The value that an initialiser gives to an object of a type."""
        if words == ("{", "}"):
            return self.zero(decayed(type_))
        value = self.evaluate(words, scope, at)
        plain = unqualified(decayed(type_))
        if arithmetic.is_arithmetic(plain) or _is_enum(plain):
            return self.cast(value, plain)
        # `{3}` makes a container or a struct, whose value is not 3.
        return UNKNOWN if words[:1] == ("{",) and not isinstance(value.constant, str) and not value.null else value

    def zero(self, type_: Type) -> Value:
        plain = unqualified(type_)
        if isinstance(plain, Named) and plain.name in _STRINGS:
            return Value(type_, "")
        return Value(type_, null=True) if isinstance(plain, Pointer) else self.cast(Value(INT, 0), type_)

    def cast(self, value: Value, type_: Type) -> Value:
        plain = unqualified(type_)
        if arithmetic.is_arithmetic(plain):
            return arithmetic.convert(value, type_)
        if _is_enum(plain):
            scope = self.resolver.classes.scope_of(plain) if isinstance(plain, Named) else None
            fixed = self.types.fixed_underlying(scope) if isinstance(scope, EnumScope) else None
            constant = arithmetic.convert(value, fixed).constant if fixed else value.constant
            return Value(type_, int(constant) if isinstance(constant, int) else None)
        text = value.constant if isinstance(value.constant, str) else None
        if isinstance(plain, Pointer):
            return Value(type_, text, value.null or value.constant == 0)
        return Value(type_, text if isinstance(plain, Named) and plain.name in _STRINGS else None)

    def as_number(self, value: Value) -> Value:
        """An operand of arithmetic: without its reference, and an integer if it is an enum."""
        if value.type is None:
            return value
        type_ = decayed(value.type)
        if _is_enum(plain := unaliased(type_)):
            scope = self.resolver.classes.scope_of(plain) if isinstance(plain, Named) else None
            fixed = self.types.fixed_underlying(scope) if isinstance(scope, EnumScope) else None
            type_ = fixed or arithmetic.smallest_type(value.constant if isinstance(value.constant, int) else 0)
        return Value(type_, value.constant, value.null)

    def binary(self, symbol: str, left: Value, right: Value) -> Value:
        first, second = self.as_number(left), self.as_number(right)
        if symbol == "+":
            for type_ in (first.type, second.type):
                if type_ and isinstance(plain := unaliased(type_), Named) and plain.name == "std::string":
                    return Value(plain)
        if symbol in ("+", "-") and first.type and isinstance(unaliased(first.type), Pointer):
            return Value(first.type if arithmetic.integer_layout(second.type) else None)
        found = arithmetic.binary(symbol, first, second)
        if symbol in ("|", "&", "^") and left.type and self._is_scoped(left.type):
            return found._replace(type=decayed(left.type))  # Only an overload for flags makes this valid.
        return found

    def _is_scoped(self, type_: Type) -> bool:
        plain = unqualified(type_)
        scope = self.resolver.classes.scope_of(plain) if isinstance(plain, Named) and plain.kind == "enum" else None
        return isinstance(scope, EnumScope) and scope.syntax.scoped

    def this(self, scope: Scope | None) -> Type | None:
        while scope is not None and not isinstance(scope, ClassScope):
            if isinstance(scope, Bindings) and isinstance(bound := scope.values.get("this"), Value):
                return bound.type
            scope = scope.parent
        return scope and Pointer(scope.type)

    def of_argument(self, argument: ValueArgument) -> Value:
        if argument.value is None:
            return UNKNOWN
        if argument.code in ("true", "false"):
            return Value(BOOL, bool(argument.value))
        return Value(arithmetic.smallest_type(argument.value), argument.value)

    def of_entities(self, entities: list[Entity], arguments: Arguments | None) -> Value:
        """The value that a name has, given its declarations."""
        entity = next((e for e in entities if getattr(e.syntax, "initializer", None)), entities[0])
        syntax = entity.syntax
        if isinstance(syntax, FunctionSyntax):
            sole = len(entities) == 1 and not syntax.head.template
            return Value(self.types.resolve(syntax.signature, entity.scope, entity.position) if sole else None)
        if not (syntax.head.template and isinstance(syntax, VariableSyntax)):
            return self.of_entity(entity)
        with self.resolver.entering() as entered:
            bindings = self.resolver.classes.bind([entity], arguments or ()) if entered and len(entities) == 1 else None
            return self.of_variable(syntax, bindings, entity.position) if bindings else UNKNOWN

    def of_entity(self, entity: Entity) -> Value:
        if entity.value is None:
            if isinstance(entity.scope, EnumScope):
                self._number_enumerators(entity.scope)
            elif isinstance(entity.syntax, VariableSyntax):
                with self.resolver.entering(entity) as entered:
                    if entered:
                        entity.value = self.of_variable(entity.syntax, entity.scope, entity.position)
        return entity.value or UNKNOWN

    def of_variable(self, syntax: VariableSyntax, scope: Scope, at: int) -> Value:
        """Its declared type, with `auto` deduced, and its value if it is a constant."""
        type_, words = self.types.resolve(syntax.type, scope, at), syntax.initializer
        specifiers = syntax.head.specifiers
        if words and has_auto(type_):
            type_ = deduced(type_, self.evaluate(words[1:-1] if words[0] == "{" else words, scope, at).type)
        if words and isinstance(type_, Array) and type_.length is None:
            type_ = Array(type_.element, self._length(words, scope, at))
        type_ = qualified(type_, "constexpr" in specifiers)
        is_field = isinstance(scope, ClassScope) and "static" not in specifiers
        if not words or is_field or not is_const(type_):
            return Value(type_)
        return self.initial(words, type_, scope, at)._replace(type=type_)

    def _length(self, words: Words, scope: Scope, at: int) -> int | None:
        if words[0] == "{" and not (len(words) == 3 and words[1][0] == '"'):
            return None if "=" in words else sum(map(bool, split_commas(words[1:-1])))
        text = self.evaluate(words, scope, at).constant
        return len(text.encode()) + 1 if isinstance(text, str) and words[0][0] == '"' else None

    def _number_enumerators(self, scope: EnumScope) -> None:
        if scope.settled:
            return
        with self.resolver.entering() as entered:
            if not entered:
                return
            scope.settled = True
            fixed = self.types.fixed_underlying(scope)
            fixed = fixed if arithmetic.integer_layout(fixed) else None
            following: int | None = 0
            for member, syntax in zip(scope.members, scope.syntax.enumerators, strict=True):
                self.resolver.steps = min(self.resolver.steps, 1000)
                value = (
                    Value(None, following)
                    if syntax.value is None
                    else self.evaluate(syntax.value, scope, member.position)
                )
                number = int(value.constant) if isinstance(value.constant, int) else None
                if number is not None and fixed:
                    number = int(arithmetic.convert(Value(INT, number), fixed).constant or 0)
                # Until the closing brace, an enumerator has the type of its initialiser.
                own = self.as_number(value).type if arithmetic.integer_layout(value.type) else None
                member.value = Value(fixed or own or arithmetic.smallest_type(number or 0), number)
                following = None if number is None else number + 1
            if not scope.syntax.unnamed:
                type_ = self.types.of_tag(scope.entity)
                for member in scope.members:
                    member.value = Value(type_, member.value.constant if member.value else None)

    def are_functions(self, entities: list[Entity]) -> bool:
        return isinstance(entities[0].syntax, FunctionSyntax)

    def call(self, entities: list[Entity], explicit: Arguments | None, arguments: list[Value], live: bool) -> Value:
        """The result of a call, if the overloads that may be meant agree on it."""
        candidates = [(e, e.syntax) for e in entities if isinstance(e.syntax, FunctionSyntax)]
        candidates = [(e, syntax) for e, syntax in candidates if len(syntax.signature.parameters) >= len(arguments)]
        candidates = [c for c in candidates if len(c[1].signature.parameters) == len(arguments)] or candidates
        if len(candidates) > 1:
            candidates = [c for c in candidates if self._fits_exactly(*c, arguments)] or candidates
        with self.resolver.entering() as entered:
            if not entered or len(candidates) > 8:
                return UNKNOWN
            results = [self._call(entity, syntax, explicit, arguments, live) for entity, syntax in candidates]
        if len({result.type and canonical(result.type) for result in results}) != 1:
            return UNKNOWN
        constants = {result.constant for result in results} - {None}
        return Value(results[0].type, constants.pop() if len(constants) == 1 else None)

    def _fits_exactly(self, entity: Entity, syntax: FunctionSyntax, arguments: list[Value]) -> bool:
        parameters = (
            self.types.parameters(syntax.signature, entity.scope, entity.position) if not syntax.head.template else None
        )
        return parameters is not None and all(
            argument.type is not None and canonical(decayed(type_)) == canonical(decayed(argument.type))
            for (_, type_), argument in zip(parameters, arguments, strict=False)
        )

    def _call(
        self, entity: Entity, syntax: FunctionSyntax, explicit: Arguments | None, arguments: list[Value], live: bool
    ) -> Value:
        scope: Scope | None = entity.scope
        if syntax.head.template:
            scope = self.resolver.classes.bind([entity], explicit or self._deduce_plainly(syntax, arguments))
        if scope is None:
            return UNKNOWN
        with self.resolver.entering(entity) as entered:
            result = self.result_of(syntax, scope, entity.position) if entered else AUTO
        if has_auto(result) or isinstance(result, Opaque):
            return UNKNOWN
        expressions = returned(syntax.body or ())
        computable = syntax.head.specifiers & {"constexpr", "consteval"} and (syntax.body or ())[:2] == ("{", "return")
        if not (live and computable and len(expressions) == 1):
            return Value(result)
        inner = self._function_scope(syntax, scope, entity.position, arguments)
        return self.cast(self.evaluate(expressions[0], inner, END), result)

    def _deduce_plainly(self, syntax: FunctionSyntax, arguments: list[Value]) -> Arguments:
        """The argument of `template <class T> f(T, ...)`."""
        first = syntax.signature.parameters[0].type if syntax.signature.parameters else None
        while first is not None and hasattr(first, "target") and type(first).__name__ in ("Qualified", "ReferenceTo"):
            first = first.target
        parts = getattr(first, "parts", ())
        named = len(parts) == 1 and parts[0].name == (syntax.head.template or ())[0].name
        return (decayed(arguments[0].type),) if named and arguments and arguments[0].type else ()

    def _function_scope(self, syntax: FunctionSyntax, scope: Scope, at: int, arguments: list[Value]) -> Bindings:
        values: dict[str, Bound] = {}
        for index, (parameter, type_) in enumerate(self.types.parameters(syntax.signature, scope, at)):
            known = arguments[index] if index < len(arguments) else UNKNOWN
            values[parameter.name] = self.cast(known, decayed(type_))._replace(type=type_)
        if isinstance(this := self.this(scope), Pointer):
            values["this"] = Value(Pointer(qualified(this.target, "const" in syntax.signature.qualifiers)))
        return Bindings(scope, values)

    def result_of(self, syntax: FunctionSyntax, scope: Scope, at: int) -> Type:
        """The result type, with `auto` deduced from a simple `return` and parameters visible to `decltype`."""
        written = syntax.signature.result
        if isinstance(getattr(written, "target", written), Decltype):
            scope = self._function_scope(syntax, scope, at, [])
        result = self.types.resolve(written, scope, at)
        if not syntax.body or scope.dependent or not has_auto(result):
            return result
        expressions = returned(syntax.body)
        if not expressions or not expressions[0]:
            return VOID if result == AUTO else result
        inner = self._function_scope(syntax, scope, at, [])
        for words in expressions:
            if not declares_local(syntax.body, words) and (found := self.evaluate(words, inner, END, False).type):
                if result != AUTO and "const" in syntax.signature.qualifiers and words[-1] not in inner.values:
                    found = _as_seen_by_const_method(result, found, words)
                return deduced(result, found)
        return result

    def standard_object(self, name: Named) -> Value:
        return Value(Named("std::nullopt_t", kind="std")) if name.name == "std::nullopt" else UNKNOWN

    def standard_call(self, function: Named, arguments: list[Value]) -> Value:
        name = function.name.removeprefix("std::")
        types = tuple(decayed(argument.type) for argument in arguments if argument.type)
        if name in ("make_shared", "make_unique") and function.args:
            return Value(Named(f"std::{name[5:]}_ptr", function.args[:1], "std"))
        if name == "to_string":
            return Value(Named("std::string", kind="std"))
        if name == "declval" and function.args and not isinstance(function.args[0], ValueArgument):
            return Value(Reference(decayed(function.args[0]), rvalue=True))
        if len(types) != len(arguments) or not types:
            return UNKNOWN
        if name in ("make_pair", "make_tuple"):
            return Value(Named(f"std::{name[5:]}", types, "std"))
        if name in ("min", "max") and len(arguments) == 2:
            less = self.binary("<", *arguments).constant
            return Value(types[0]) if less is None else Value(types[0], arguments[less == (name == "max")].constant)
        if name in ("move", "abs") or (name in _REAL_FUNCTIONS and all(map(arithmetic.float_size, types))):
            return Value(types[0])
        return UNKNOWN

    def standard_method(self, owner: Type, name: str) -> Value:
        plain = unqualified(owner)
        if not isinstance(plain, Named) or plain.kind != "std":
            return UNKNOWN
        if name in ("begin", "end", "cbegin", "cend"):
            return UNKNOWN
        return Value(_METHODS.get(name))


_REAL_FUNCTIONS = frozenset({"sqrt", "sin", "cos", "tan", "exp", "log", "fabs", "floor", "ceil", "round", "hypot"})
_METHODS: dict[str, Type] = {
    "size": SIZE,
    "length": SIZE,
    "capacity": SIZE,
    "empty": BOOL,
    "has_value": BOOL,
    "c_str": Pointer(Builtin("char", const=True)),
}


def _is_enum(type_: Type) -> bool:
    return isinstance(type_, Named) and type_.kind == "enum"


def _as_seen_by_const_method(result: Type, found: Type, words: Words) -> Type:
    """A field is const in a const method, which matters to `auto&`."""
    return qualified(found, True) if isinstance(result, Reference) and words[-1].isidentifier() else found


def has_auto(type_: Type) -> bool:
    while isinstance(type_, Pointer | Reference):
        type_ = type_.target
    return isinstance(type_, Builtin) and type_.name == "auto"


def deduced(pattern: Type, actual: Type | None) -> Type:
    """Replace the `auto` of a declared type, given the initialiser's type."""
    if actual is None or has_auto(actual):
        return pattern
    plain = unaliased(actual)
    if isinstance(pattern, Builtin):
        return qualified(decayed(actual), pattern.const, pattern.volatile)
    if isinstance(pattern, Reference) and isinstance(pattern.target, Builtin) and not pattern.rvalue:
        return Reference(qualified(plain.target if isinstance(plain, Reference) else actual, pattern.target.const))
    plain = unaliased(decayed(actual))
    if isinstance(pattern, Pointer) and isinstance(pattern.target, Builtin) and isinstance(plain, Pointer):
        if not isinstance(plain.target, FunctionType):
            return Pointer(qualified(plain.target, pattern.target.const), pattern.const)
    return pattern
