"""Which calls may move or free memory that Python shares, and so must wait until it has let go.

Any call that can change an object may, unless a rule says otherwise or its body shows that it reaches only the numbers.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from treebind.analysis.hierarchy import Hierarchy
from treebind.base.bundled import bundled_table
from treebind.base.once import cached_property
from treebind.front.parse.body_tree import Path, text_of
from treebind.front.resolve.unit import Unit
from treebind.model.declarations import Declaration, Function, Record, Variable
from treebind.model.queries import builtin_name, class_in, pointee, referent, std_name, type_arguments
from treebind.model.types import Array, Named, Pointer, Reference, Type, is_const, unaliased, unqualified
from treebind.model.unit import Model
from treebind.rules.dtypes import dtype_of
from treebind.rules.ndarrays import array_type
from treebind.rules.rulebook import Rulebook

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_NESTED = 8
_READERS = frozenset(
    {"binary_expression", "unary_expression", "return_statement", "condition_clause", "sizeof_expression"}
)
_SEQUENCES = frozenset({"vector", "array", "deque", "list", "valarray", "span", "unique_ptr", "shared_ptr"})


@cache
def _words(kind: str) -> frozenset[str]:
    return frozenset(bundled_table("rules/words/memory.toml")[kind].split())


def _all(declarations: tuple[Declaration, ...]) -> Iterator[Declaration]:
    for declaration in declarations:
        yield declaration
        yield from _all(declaration.members) if isinstance(declaration, Record) else ()


class Moving:
    def __init__(self, model: Model, hierarchy: Hierarchy, rules: Rulebook) -> None:
        self.model, self.hierarchy, self.rules = model, hierarchy, rules

    @cached_property
    def is_possible(self) -> bool:
        """Whether anything in the module may give Python a view of C++'s memory. If not, no call needs a check."""
        return any(map(self._lends, _all(self.model.declarations)))

    def _lends(self, declaration: Declaration) -> bool:
        def is_shared(type_: Type) -> bool:
            plain = unaliased(pointee(type_) or referent(type_))
            if not isinstance(plain, Named) or not plain.args:
                return False
            return (
                std_name(plain) == "span"
                or bool(array_type(self.rules, plain))
                or any(map(is_shared, type_arguments(plain)))
            )

        if isinstance(declaration, Record):
            inherited = (member for _, parent in self.hierarchy.ancestors(declaration) for member in parent.members)
            return declaration.template is None and any(self._lends(m) for m in inherited if not isinstance(m, Record))
        if isinstance(declaration, Function):
            outputs = (
                each.type for each in declaration.parameters if pointee(each.type) or not is_const(referent(each.type))
            )
            return declaration.simple_name == "data" or is_shared(declaration.result) or any(map(is_shared, outputs))
        return isinstance(declaration, Variable) and is_shared(declaration.type)

    def is_in_place(self, type_: Type) -> bool:
        """Whether nothing that is done to a value of this type moves any memory."""
        plain = unqualified(referent(type_))
        if isinstance(plain, Array):
            return self.is_in_place(plain.element)
        if not isinstance(plain, Named) or plain.kind == "enum" or dtype_of(plain):
            return not isinstance(plain, Pointer)
        if array := array_type(self.rules, plain):
            return array.is_view or None not in array.shape
        if std_name(plain) in ("array", "pair", "tuple", "atomic"):
            return all(self.is_in_place(part) for part in type_arguments(plain))
        return "mutex" in std_name(plain)

    def may_move(self, function: Function, parameter: int | None, *, stores: bool = False) -> bool:
        """Of the memory that an object parameter holds, or with None the receiver. `stores` assigns to the result."""
        if (stated := self.rules.of(function).reallocates) is not None:
            return stated
        if stores:
            return not self.is_in_place(function.result) or _Reading(self, function, 0).may_move(None)
        return _Reading(self, function, 0).may_move(parameter)

    def may_move_by_assigning(self, field: Variable, owner: Record) -> bool:
        """An array field looks after its own arrays. Text is shared only through `data()` or a span."""
        if not self.is_possible or self.is_in_place(field.type) or array_type(self.rules, field.type):
            return False
        methods = (member for member in owner.members if isinstance(member, Function))
        shares_text = any(self._lends(each) and not array_type(self.rules, referent(each.result)) for each in methods)
        return shares_text or not std_name(field.type).endswith("string")


class _Reading:
    def __init__(self, moving: Moving, function: Function, depth: int) -> None:
        self._moving, self._function, self._depth = moving, function, depth

    def may_move(self, parameter: int | None) -> bool:
        function, model = self._function, self._moving.model
        if parameter is None and (function.const or function.static):
            return False
        record = model.record(Named(function.scope)) if parameter is None else None
        is_overridable = record and self._moving.hierarchy.virtual_for(record, function) and not function.final
        is_read = self._depth < _MOST_NESTED and not is_overridable
        body = model.body(function) if is_read and isinstance(model, Unit) else None
        if body is None or body.tree.root.has_error or (parameter is None and record is None):
            return True
        if parameter is not None:
            type_ = function.parameters[parameter].type
            return any(self._moves(path, type_) for path in body.tree.mentions.get(body.parameters[parameter], ()))
        assert record
        owner = Named(function.scope)
        for path in body.tree.walk():
            kind, is_qualified = path.node.type, bool(path.up and path.up.node.type == "qualified_identifier")
            if kind == "this" and self._moves(path, Pointer(owner)):
                return True
            if kind == "identifier" and (members := self._members(owner, text_of(path.node))):
                is_standard = is_qualified and path.up and text_of(path.up.node).startswith("std")
                if not is_standard and self._member_moves(path.up if is_qualified and path.up else path, members):
                    return True
        return False

    def _members(self, owner: Named, name: str) -> list[Function | Variable]:
        record = self._moving.model.record(owner)
        records = [record, *(parent for _, parent in self._moving.hierarchy.ancestors(record))] if record else []
        members = (member for each in records for member in each.members_named(name))
        return [member for member in members if isinstance(member, Function | Variable)]

    def _member_moves(self, path: Path, members: list[Function | Variable]) -> bool:
        def moves(member: Function | Variable) -> bool:
            if isinstance(member, Variable):
                return self._moves(path, member.type)
            if member.kind == "constructor":
                return False
            result = unaliased(member.result)
            is_way_in = isinstance(result, Pointer | Reference) and not self._moving.is_in_place(result.target)
            return _Reading(self._moving, member, self._depth + 1).may_move(None) or (
                is_way_in and path.up is not None and self._moves(path.up, result)
            )

        return any(map(moves, members))

    def _item_of(self, type_: Type) -> Type | None:
        if array := array_type(self._moving.rules, type_):
            return array.element
        plain = unaliased(type_)
        is_sequence = isinstance(plain, Named) and std_name(plain) in _SEQUENCES
        return next(iter(type_arguments(plain)), None) if is_sequence and isinstance(plain, Named) else pointee(plain)

    def _moves(self, path: Path, type_: Type | None) -> bool:
        """Whether what is done with the expression at `path` may move memory. An unknown type may hold any."""
        if type_ is None or path.up is None:
            return True
        type_, up = referent(type_), path.up
        if self._moving.is_in_place(type_) or (is_const(type_) and not pointee(type_)):
            return False
        kind, item = up.node.type, self._item_of(type_)
        has_numbers = item is not None and (self._moving.is_in_place(item) or builtin_name(item) == "void")
        is_first = up.node.named_children[0].id == path.node.id
        if kind == "parenthesized_expression":
            return self._moves(up, type_)
        if is_first and (kind in ("subscript_expression", "call_expression") or text_of(up.node)[:1] == "*"):
            return self._moves(up, item)
        if kind == "field_expression":
            return self._field_moves(up, type_, item, has_numbers)
        if kind == "for_range_loop":
            return not has_numbers
        if kind == "argument_list":
            callee = text_of(up.up.node.child_by_field_name("function")) if up.up else ""
            return not (has_numbers and callee.rpartition(":")[2].strip() in _words("functions"))
        if kind == "assignment_expression" and is_first:
            array = array_type(self._moving.rules, type_)
            symbol = text_of(up.node.child_by_field_name("operator"))
            return array is None or symbol == "=" or (symbol == "*=" and len(array.shape) > 1)
        is_read = kind in _READERS or kind in ("assignment_expression", "expression_statement")
        return (
            not is_read
            or (kind == "assignment_expression" and pointee(type_) is not None)
            or ">>" in _operator(up.node)
        )

    def _field_moves(self, path: Path, owner: Type, item: Type | None, has_numbers: bool) -> bool:
        name = text_of(path.node.child_by_field_name("field"))
        if _operator(path.node) == "->":
            return item is None or self._named_moves(path, item, name, self._item_of(item), has_numbers=False)
        return self._named_moves(path, owner, name, item, has_numbers=has_numbers)

    def _named_moves(self, path: Path, owner: Type, name: str, item: Type | None, *, has_numbers: bool) -> bool:
        if (named := class_in(owner)) and not array_type(self._moving.rules, named):
            members = self._members(named, name)
            return not members or self._member_moves(path, members)
        if path.up is None or path.up.node.type != "call_expression":
            return True
        if name in _words("item"):
            return self._moves(path.up, item)
        arguments = path.up.node.child_by_field_name("arguments")
        is_told = arguments is None or arguments.named_child_count > 0
        reaches = name in _words("reach") or (name in _words("reach_unless_told") and not is_told)
        return not (name in _words("read") or (reaches and has_numbers))


def _operator(node: Node) -> str:
    return text_of(node.child_by_field_name("operator"))
