"""A function's pointers and references, by the kind of thing that each leads to."""

from typing import Literal

from msgspec import Struct

from treebind.contracts.facets import RESULT, Subject
from treebind.model.declarations import Function
from treebind.model.queries import CHARACTERS, INTEGERS, builtin_name, pointee, referent, std_name
from treebind.model.types import Array, FunctionType, Named, Pointer, Reference, Type, is_const, unaliased, unqualified
from treebind.model.unit import Model
from treebind.rules.ndarrays import array_type
from treebind.rules.rulebook import Rulebook, lists, parameter_name

Kind = Literal["character", "void", "number", "pointer", "function", "handle", "object", "string", "value"]
"""A handle's type is incomplete, an object's is a class of the library, and a value is whatever else is converted."""


class Indirection(Struct, frozen=True):
    subject: Subject
    name: str
    type: Type
    target: Type
    kind: Kind

    @property
    def is_reference(self) -> bool:
        return type(unaliased(self.type)) is Reference

    @property
    def is_const(self) -> bool:
        return is_const(self.target)

    @property
    def is_text(self) -> bool:
        return self.kind == "character" and self.is_const and not self.is_reference

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("character", "void", "number")

    @property
    def is_instance(self) -> bool:
        return self.kind in ("handle", "object")

    @property
    def has_declared_length(self) -> bool:
        declared = unaliased(self.type)
        return isinstance(declared, Array) and declared.length is not None

    @property
    def inner(self) -> Type | None:
        """What a pointer to a pointer leads to in the end."""
        return pointee(self.target) if self.kind == "pointer" else None


def is_byte(type_: Type) -> bool:
    name = builtin_name(type_)
    return name in ("void", "char") or std_name(type_) == "byte" or (name in INTEGERS and INTEGERS[name].bits == 8)


def kind_of(model: Model, rules: Rulebook, target: Type) -> Kind:
    plain, name = unqualified(target), builtin_name(target)
    if name:
        return "character" if name in CHARACTERS else "void" if name == "void" else "number"
    if isinstance(plain, FunctionType | Pointer):
        return "function" if isinstance(plain, FunctionType) else "pointer"
    if not isinstance(plain, Named):
        return "value"
    if plain.kind == "enum" or std_name(plain) == "byte":
        return "number"
    if plain.kind == "std":
        return "string" if std_name(plain).endswith(("string", "string_view")) else "value"
    if array_type(rules, plain):
        return "value"
    rule, record = rules.of_type(target), model.record(plain)
    if record is None or rule.caster or rule.dict or rule.tensor or rule.holder:
        return "value"
    return "object" if record.complete else "handle"


def indirections(model: Model, rules: Rulebook, function: Function) -> dict[Subject, Indirection]:
    """Without the pointers that a rule converts, fixes or passes as numbers, since nothing follows those."""
    rule, found = rules.of(function), {}
    typed = [(at, parameter_name(function, at), each.type) for at, each in enumerate(function.parameters)]
    for subject, name, written in (*typed, (RESULT, "return", function.result)):
        declared, plain = written, unaliased(written)
        if isinstance(plain, Reference):
            inner = unaliased(referent(plain))
            is_by_value = isinstance(inner, Pointer) and (plain.rvalue or inner.const)
            declared = referent(plain) if is_by_value or isinstance(inner, Array) else declared
        target = plain if isinstance(plain, FunctionType) else pointee(declared)
        if target is not None:
            of_type = rules.of_type(declared)
            is_stored = isinstance(unaliased(target), Pointer) and not is_const(target)
            if of_type.caster or of_type.address is True or (lists(rule.address, name) and not is_stored):
                continue
        elif isinstance(plain, Reference) and not plain.rvalue:
            target = referent(plain)
        if target is not None and not (rule.fixed and lists(tuple(rule.fixed), name)):
            found[subject] = Indirection(subject, name, declared, target, kind_of(model, rules, target))
    return found
