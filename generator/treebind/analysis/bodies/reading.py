"""Turns tree-sitter's tree of a body into `code`, and settles what the grammar cannot without knowing the names."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

from treebind.analysis.bodies import code as c
from treebind.analysis.bodies.catalog import Entry
from treebind.analysis.bodies.kinds import NUMBER_KIND, UNKNOWN_KIND, Form, Kind, pointer_to
from treebind.base.patterns import regex
from treebind.front.parse.body_tree import LESS_THAN, body_tree, text_of
from treebind.front.parse.tokens import CASTS, MAX_NESTING, tokenize
from treebind.front.parse.types import read_type

if TYPE_CHECKING:
    from tree_sitter import Node

_INTEGER = regex(r"(-?(?:0[xX][0-9a-fA-F]{1,16}|[1-9][0-9]{0,19}|0))[uUlLzZ]*")
_WORD = regex(r"[\w$]+")
_SPELLED_OUT = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", LESS_THAN: "<"}
_DECLARES_NO_VARIABLE = frozenset(
    {"type_definition", "alias_declaration", "using_declaration", "static_assert_declaration", "struct_specifier"}
    | {"class_specifier", "union_specifier", "enum_specifier", "namespace_alias_definition"}
)
_FOR_EACH = ("std::for_each", "for_each")
_COPY = ("std::copy", "copy", "std::move")
_ANY_REFERENCE = Kind(Form.REFERENCE, inner=(UNKNOWN_KIND,))
_INDEXED = regex(r"(?<![\w.>])(?<![\w>] )(?:return )?(\w+) ?(?:\[(?! ?0 ?\])|\+\+)")
_MOST_WORDS = 200_000
_ZERO, _ONE, _SOME_NUMBER = c.Constant(0), c.Constant(1), c.Constant(None)


class UnreadableError(Exception):
    """The body gives no facts, for the reason in the argument."""


_ON_DEVICE = frozenset({"global", "device"})
_THREAD_INDICES = frozenset({"threadIdx", "blockIdx"})


def read_code(entry: Entry) -> c.Code:
    body = entry.function.body
    assert body is not None
    if len(body.words) > _MOST_WORDS:
        raise UnreadableError("it is too long")
    tree = body_tree(body)
    if tree.root.has_error:
        raise UnreadableError("it has syntax that cannot be read, or an unknown macro")
    reader = _Reader(entry, body.row)
    indices = reader.thread_indices(body.words, body.row) if entry.syntax.head.specifiers & _ON_DEVICE else []
    statements = [*indices, *(reader.statement(part) for part in tree.parts)]
    return c.Code(c.Block(body.row, statements), len(body.words), reader.labelled)


def _child(node: Node, name: str) -> Node:
    if (found := node.child_by_field_name(name)) is None:
        raise UnreadableError("it has syntax that cannot be read")
    return found


class _Reader:
    def __init__(self, entry: Entry, first_row: int) -> None:
        self._entry, self._first_row = entry, first_row
        names = [parameter.name for parameter in entry.function.signature.parameters]
        self._locals = {name: slot for slot, name in enumerate(names)}
        self._hidden: list[tuple[str, int | None]] = []
        self._slots = len(names)
        self._has_indices = False
        self._loops: list[c.Steps] = []
        self._open_casts: set[c.Node] = set()
        self._has_default = False
        self._depth = self._labels = 0
        self.labelled: set[c.Statement] = set()

    def _declare(self, name: str) -> int:
        self._hidden.append((name, self._locals.get(name)))
        self._locals[name] = self._slots
        self._slots += 1
        return self._slots - 1

    def thread_indices(self, words: Sequence[str], row: int) -> list[c.Statement]:
        """In device code, a `threadIdx.x` or an `index()` that is compared is a local, so that the guard bounds it."""
        compared = (words[at - 3 : at] for at in range(3, len(words)) if words[at] in ("<", ">="))
        found = (each for each in compared if each[0] in _THREAD_INDICES or tuple(each[1:]) == ("(", ")"))
        names = dict.fromkeys(" ".join(each) for each in found if each[0].isidentifier())
        self._has_indices = bool(names)
        return [c.Declare(row, self._declare(name), NUMBER_KIND, [c.Constant(None)]) for name in names]

    def _forget_down_to(self, count: int) -> None:
        while len(self._hidden) > count:
            name, slot = self._hidden.pop()
            if slot is None:
                del self._locals[name]
            else:
                self._locals[name] = slot

    def _enter(self) -> None:
        self._depth += 1
        if self._depth > 2 * MAX_NESTING:
            raise UnreadableError("it is nested too deeply")

    def statement(self, node: Node | None) -> c.Statement:
        if node is None:
            return c.Block(self._first_row, [])
        self._enter()
        labels, known, type_ = self._labels, len(self._hidden), node.type
        row = self._first_row + node.start_point.row
        read = _STATEMENTS.get(type_)
        if read:
            found = read(self, node, row)
        else:
            found = c.Block(row, []) if type_ in _DECLARES_NO_VARIABLE else c.Evaluate(row, self.expression(node))
        if type_ not in ("declaration", "init_statement", "case_statement", "labeled_statement"):
            self._forget_down_to(known)
        if self._labels != labels:
            self.labelled.add(found)
        self._depth -= 1
        return found

    def _block(self, node: Node, row: int) -> c.Block:
        return c.Block(row, [self.statement(child) for child in node.named_children])

    def _expression_statement(self, node: Node, row: int) -> c.Statement:
        return c.Evaluate(row, self.expression(node.named_children[0])) if node.named_child_count else c.Block(row, [])

    def _initialiser(self, node: Node, row: int) -> c.Statement:
        name = text_of(node.named_children[0]).partition("<")[0].rpartition("::")[2].strip()
        return c.Initialise(row, name, self._arguments(node.named_children[-1]))

    def _condition(self, clause: Node, row: int) -> tuple[c.Statement, c.Node]:
        """What comes before the test, and the test."""
        if clause.type != "condition_clause":
            return c.Block(row, []), self.expression(clause)
        before, value = self.statement(clause.child_by_field_name("initializer")), _child(clause, "value")
        if value.type != "declaration":
            return before, self.expression(value)
        declared = self._declaration(value, row)
        return before, c.Block(row, [declared, c.Evaluate(row, c.Variable(self._slots - 1))])

    def _if(self, node: Node, row: int) -> c.Statement:
        before, test = self._condition(_child(node, "condition"), row)
        then, other = self.statement(_child(node, "consequence")), node.child_by_field_name("alternative")
        return self._after(before, c.If(row, test, then, self.statement(other and other.named_children[0])))

    def _after(self, before: c.Statement, statement: c.Statement) -> c.Statement:
        if isinstance(before, c.Block) and not before.statements:
            return statement
        if self._labels:
            self.labelled.add(statement)
        return c.Block(statement.row, [before, statement])

    def _loop(self, node: Node, row: int) -> c.Statement:
        before = self.statement(node.child_by_field_name("initializer"))
        self._loops.append({})
        condition = node.child_by_field_name("condition")
        test = self._condition(condition, row)[1] if condition else _ONE
        body, step = self.statement(_child(node, "body")), self.statement(node.child_by_field_name("update"))
        return self._after(before, c.Loop(row, test, body, step, node.type != "do_statement", self._loops.pop()))

    def _range_loop(self, node: Node, row: int) -> c.Statement:
        before = self.statement(node.child_by_field_name("initializer"))
        item = c.NextItem(self.expression(_child(node, "right")))
        self._loops.append({})
        declared = self._declared(_child(node, "declarator"), self._base_kind(node), [item], row)
        body = self._after(declared, self.statement(_child(node, "body")))
        return self._after(before, c.Loop(row, _SOME_NUMBER, body, c.Block(row, []), True, self._loops.pop()))

    def _switch(self, node: Node, row: int) -> c.Statement:
        before, value = self._condition(_child(node, "condition"), row)
        outer, self._has_default = self._has_default, False
        switch = c.Switch(row, value, self.statement(_child(node, "body")), self._has_default)
        self._has_default = outer
        return self._after(before, switch)

    def _labelled(self, node: Node, row: int) -> c.Statement:
        self._labels += 1
        has_head = node.children[0].type != "default"
        self._has_default |= not has_head
        label = c.Label(row, text_of(node.child_by_field_name("label")))
        self.labelled.add(label)
        return c.Block(row, [label, *map(self.statement, node.named_children[has_head:])])

    def _return(self, node: Node, row: int) -> c.Statement:
        return c.Return(row, self.expression(node.named_children[0]) if node.named_child_count else None)

    def _throw(self, node: Node, row: int) -> c.Statement:
        thrown = [c.Evaluate(row, c.Call(c.Name(""), [self.expression(each)])) for each in node.named_children]
        return c.Block(row, [*thrown, c.Jump(row, "throw")])

    def _try(self, node: Node, row: int) -> c.Statement:
        parts = [child for child in node.named_children if child.type != "catch_clause"]
        body = c.Block(row, [self.statement(each) for part in parts for each in part.named_children])
        handlers = [self.statement(child) for child in node.named_children if child.type == "catch_clause"]
        return c.Try(row, body, handlers)

    def _handler(self, node: Node, row: int) -> c.Statement:
        names = _WORD.findall(text_of(_child(node, "parameters")))
        caught = [c.Declare(row, self._declare(name), UNKNOWN_KIND, [_SOME_NUMBER]) for name in names[1:][-1:]]
        return c.Block(row, [*caught, self.statement(_child(node, "body"))])

    def _kind(self, text: str) -> Kind:
        syntax = read_type(tokenize(text))
        return UNKNOWN_KIND if syntax is None else self._entry.kind_of(syntax)

    def _base_kind(self, node: Node) -> Kind:
        return self._kind(text_of(node.child_by_field_name("type")))

    def _declaration(self, node: Node, row: int) -> c.Statement:
        if text_of(node.child_by_field_name("type")) in self._locals:
            return c.Evaluate(row, self._unread(node))
        base = self._base_kind(node)
        found: list[c.Statement] = []
        is_static = any(child.type == "storage_class_specifier" for child in node.children)
        for declarator in node.children_by_field_name("declarator"):
            value = (declarator if declarator.type == "init_declarator" else node).child_by_field_name("value")
            inner = _child(declarator, "declarator") if declarator.type == "init_declarator" else declarator
            arguments = None
            if value is not None:
                arguments = self._arguments(value) if value.type == "argument_list" else [self.expression(value)]
            elif inner.type == "function_declarator" and _child(inner, "declarator").type == "identifier":
                # `T x(a, b);` reads as a function.
                written = [text_of(each) for each in _child(inner, "parameters").named_children]
                if not all(each.isidentifier() for each in written):
                    found.append(c.Evaluate(row, self._unread(inner)))
                    written = [""]
                inner, arguments = _child(inner, "declarator"), [self._named(each) for each in written]
            found.append(self._declared(inner, base, arguments, row, is_static))
        return found[0] if len(found) == 1 else c.Block(row, found)

    def _declared(
        self, node: Node, kind: Kind, arguments: list[c.Node] | None, row: int, is_static: bool = False
    ) -> c.Statement:
        while node.type != "identifier":
            if node.type == "structured_binding_declarator":
                whole = c.Declare(row, self._declare(""), kind, arguments, is_static)
                parts = [
                    c.Declare(row, self._declare(text_of(name)), _ANY_REFERENCE, [c.Part(c.Variable(whole.slot), at)])
                    for at, name in enumerate(node.named_children)
                ]
                return c.Block(row, [whole, *parts])
            if node.type == "array_declarator":
                size = text_of(node.child_by_field_name("size"))
                kind = Kind(Form.ARRAY, inner=(kind,), length=int(size) if size.isdecimal() else None)
            elif node.type == "function_declarator":
                kind = Kind(Form.FUNCTION)
            elif node.type in ("pointer_declarator", "reference_declarator"):
                kind = pointer_to(kind) if node.type == "pointer_declarator" else Kind(Form.REFERENCE, inner=(kind,))
            if not node.named_child_count:
                raise UnreadableError("it has a declaration that cannot be read")
            node = node.child_by_field_name("declarator") or node.named_children[-1]
        return c.Declare(row, self._declare(text_of(node)), kind, arguments, is_static)

    def expression(self, node: Node) -> c.Node:
        self._enter()
        found = _EXPRESSIONS.get(node.type, _Reader._unread)(self, node)
        self._depth -= 1
        return found

    def _arguments(self, node: Node | None) -> list[c.Node]:
        return [self.expression(child) for child in node.named_children] if node else []

    def _unread(self, node: Node) -> c.Node:
        slots, indexed = (
            [self._locals[word] for word in dict.fromkeys(pattern.findall(text_of(node))) if word in self._locals]
            for pattern in (_WORD, _INDEXED)
        )
        for slot in slots:
            self._note_change(c.Variable(slot), "set")
        text = text_of(node).replace("->", ".")
        return c.Unread(slots, indexed, counts="++" in text and not re.search(r"[<>]|[!=]=", text))

    def _named(self, name: str) -> c.Node:
        if name in self._locals:
            return c.Variable(self._locals[name])
        return c.NullPointer() if name == "__null" else c.This() if name == "this" else c.Name(name)

    def _qualified(self, node: Node) -> c.Node:
        names, arguments = [], None
        while True:
            if scope := node.child_by_field_name("scope"):
                names.append(text_of(scope.child_by_field_name("name") or scope))
            arguments = node.child_by_field_name("arguments") or arguments
            if not (inner := node.child_by_field_name("name")):
                break
            node = inner
        if arguments and not self._locals.keys().isdisjoint([text_of(node), *_WORD.findall(text_of(arguments))]):
            raise UnreadableError("it has comparisons that read as template arguments")
        kinds = tuple(self._kind(text_of(each)) for each in arguments.named_children) if arguments else ()
        return c.Name("::".join([*names, text_of(node)]), kinds)

    def _number(self, node: Node) -> c.Node:
        match = _INTEGER.fullmatch(text_of(node))
        return c.Constant(int(match[1], 0)) if match else _SOME_NUMBER

    def _member(self, node: Node) -> c.Node:
        if self._has_indices and (slot := self._locals.get(text_of(node))) is not None:
            return c.Variable(slot)
        field, operator = _child(node, "field"), _child(node, "operator").type
        if operator not in (".", "->") or not self._locals.keys().isdisjoint(
            _WORD.findall(text_of(field).partition("<")[2])
        ):
            return self._unread(node)
        name = text_of(field).removeprefix("template ").partition("<")[0].replace(" ", "")
        base = self.expression(_child(node, "argument"))
        return self._postfix(
            base, lambda each: c.Member(each, name.rpartition("::")[2], operator == "->", "::" in name)
        )

    def _postfix(self, base: c.Node, applied: Callable[[c.Node], c.Node]) -> c.Node:
        """`(T)(p)->x` reads as a member of a call, but is a cast of a member."""
        if not isinstance(base, c.Cast) or base not in self._open_casts:
            return applied(base)
        base.operand = applied(base.operand)
        return base

    def _subscript(self, node: Node) -> c.Node:
        indices = self._arguments(_child(node, "indices"))
        if len(indices) != 1:
            return self._unread(node)
        return self._postfix(self.expression(_child(node, "argument")), lambda each: c.Index(each, indices[0]))

    def _prefixed(self, operator: str, operand: c.Node) -> c.Node:
        if operator == "*":
            return c.Index(operand, _ZERO)
        if operator == "&":
            self._note_change(operand, "set")
            return c.Address(operand)
        return c.Not(operand) if operator in ("!", "not") else c.Binary(operator, _ZERO, operand)

    def _unary(self, node: Node) -> c.Node:
        return self._prefixed(_child(node, "operator").type, self.expression(_child(node, "argument")))

    def _binary(self, node: Node) -> c.Node:
        operator, left, right = _child(node, "operator").type, _child(node, "left"), _child(node, "right")
        if operator in ("*", "&", "-") and (kind := self._as_cast(left)):
            return c.Cast(kind, self._prefixed(operator, self.expression(right)))
        return c.Binary(_SPELLED_OUT.get(operator, operator), self.expression(left), self.expression(right))

    def _as_cast(self, node: Node) -> Kind | None:
        """The type, if what reads as a name in parentheses is one."""
        if node.type != "parenthesized_expression" or (inner := node.named_children[0]).type != "identifier":
            return None
        kind = UNKNOWN_KIND if text_of(inner) in self._locals else self._kind(text_of(inner))
        return None if kind.form is Form.UNKNOWN else kind

    def _cast(self, node: Node) -> c.Node:
        written, value = text_of(_child(node, "type")), _child(node, "value")
        if written not in self._locals:
            return c.Cast(self._kind(written), self.expression(value))
        variable = self._named(written)
        if value.type == "parenthesized_expression":
            operand = self.expression(value)
            arguments = []
            while isinstance(operand, c.Binary) and operand.operator == ",":
                arguments.append(operand.left)
                operand = operand.right
            return c.Call(variable, [*arguments, operand])
        if value.type not in ("pointer_expression", "unary_expression"):
            raise UnreadableError("it has an expression that reads as a cast")
        operand, operator = self.expression(_child(value, "argument")), _child(value, "operator").type
        # A cast binds more tightly than a sum does, so what is added here is not known.
        return c.Binary(operator, variable, operand if operator == "*" else c.Binary("?", operand, _SOME_NUMBER))

    def _note_change(self, target: c.Node, way: Literal["down", "up", "set"]) -> None:
        if isinstance(target, c.Variable):
            for changes in self._loops:
                changes[target.slot] = way if changes.get(target.slot, way) == way else "set"

    def _assignment(self, node: Node) -> c.Node:
        operator, target = _child(node, "operator").type[:-1], self.expression(_child(node, "left"))
        value = self.expression(_child(node, "right"))
        match operator, target, value:
            case "", c.Variable(slot), c.Binary("+" | "-" as sign, c.Variable(same), c.Constant() as step):
                operator, value = (sign, step) if same == slot else (operator, value)
        self._note_change(target, "down" if operator == "-" else "up" if operator == "+" else "set")
        return c.Assign(operator, target, value)

    def _update(self, node: Node) -> c.Node:
        operator, target = _child(node, "operator"), self.expression(_child(node, "argument"))
        self._note_change(target, "down" if operator.type == "--" else "up")
        return c.Assign(operator.type[0], target, _ONE, gives_old_value=operator.start_byte > node.start_byte)

    def _choice(self, node: Node) -> c.Node:
        condition, then = self.expression(_child(node, "condition")), node.child_by_field_name("consequence")
        return c.Choice(
            condition, self.expression(then) if then else condition, self.expression(_child(node, "alternative"))
        )

    def _size(self, node: Node) -> c.Node:
        written = text_of(node.child_by_field_name("type") or node.child_by_field_name("value"))
        if (value := node.child_by_field_name("value")) is not None:
            return c.SizeOf(self._as_cast(value) or self.expression(value))
        return c.SizeOf(self._named(written) if written in self._locals else self._kind(written))

    def _call(self, node: Node) -> c.Node:
        if self._has_indices and (slot := self._locals.get(text_of(node))) is not None:
            return c.Variable(slot)
        function, written = _child(node, "function"), _child(node, "arguments")
        if text_of(function).replace(" ", "") in _FOR_EACH and (loop := self._for_each(written.named_children)):
            return loop
        arguments = self._arguments(written)
        match arguments:
            case [first, last, c.Call(c.Name(name), [target])] if name.endswith("_inserter"):
                if text_of(function).replace(" ", "") in _COPY:
                    return c.Call(c.Member(target, "insert", is_arrow=False), [first, last])
        if len(arguments) == 1 and (
            kind := NUMBER_KIND if function.type == "primitive_type" else self._as_cast(function)
        ):
            cast = c.Cast(kind, arguments[0])
            self._open_casts |= {cast} if function.type == "parenthesized_expression" else set()
            return cast
        callee = self.expression(function)
        if isinstance(callee, c.Name) and callee.name in CASTS and len(arguments) == len(callee.arguments) == 1:
            return c.Cast(callee.arguments[0], arguments[0], callee.name == "dynamic_cast")
        if isinstance(callee, c.Name) and callee.name.removeprefix("std::") in ("unique_ptr", "shared_ptr"):
            return c.Construct(self._kind(text_of(function)), arguments)
        return c.Call(callee, arguments)

    def _for_each(self, arguments: list[Node]) -> c.Node | None:
        """With a plain lambda, it is the loop that it stands for."""
        if len(arguments) != 3 or (function := arguments[2]).type != "lambda_expression":
            return None
        head = function.child_by_field_name("declarator")
        parameters = _child(head, "parameters").named_children if head else []
        declarator = parameters[0].child_by_field_name("declarator") if len(parameters) == 1 else None
        captures = text_of(function.child_by_field_name("captures"))
        if not declarator or re.search(r"\w ?[={(]", captures) or re.search(r"\b(return|mutable)\b", text_of(function)):
            return None
        row, known = self._first_row + function.start_point.row, len(self._hidden)
        ends = [c.Declare(row, self._declare(""), UNKNOWN_KIND, [self.expression(each)]) for each in arguments[:2]]
        at, end = (c.Variable(each.slot) for each in ends)
        self._loops.append({at.slot: "up"})
        item = self._declared(declarator, self._base_kind(parameters[0]), [c.Index(at, _ZERO)], row)
        body = c.Block(row, [item, self.statement(_child(function, "body"))])
        self._forget_down_to(known)
        step = c.Evaluate(row, c.Assign("+", at, _ONE))
        return c.Block(row, [*ends, c.Loop(row, c.Binary("<", at, end), body, step, True, self._loops.pop())])

    def _new(self, node: Node) -> c.Node:
        placement = [each for each in self._arguments(node.child_by_field_name("placement")) if not _is_nothrow(each)]
        arguments, extent = (
            self._arguments(node.child_by_field_name("arguments")),
            node.child_by_field_name("declarator"),
        )
        return c.New(self._base_kind(node), arguments, placement, extent is not None)

    def _parenthesised(self, node: Node) -> c.Node:
        inner = self.expression(node.named_children[0])
        self._open_casts.discard(inner)
        return inner

    def _statement_expression(self, node: Node) -> c.Node:
        return self.statement(node)


def _is_nothrow(node: c.Node) -> bool:
    return isinstance(node, c.Name) and node.name.endswith("nothrow")


_STATEMENTS: dict[str, Callable[[_Reader, Node, int], c.Statement]] = {
    **dict.fromkeys(("compound_statement", "init_statement", "field_initializer_list"), _Reader._block),
    **dict.fromkeys(("for_statement", "while_statement", "do_statement"), _Reader._loop),
    **dict.fromkeys(("case_statement", "labeled_statement"), _Reader._labelled),
    "expression_statement": _Reader._expression_statement,
    "field_initializer": _Reader._initialiser,
    "declaration": _Reader._declaration,
    "if_statement": _Reader._if,
    "for_range_loop": _Reader._range_loop,
    "switch_statement": _Reader._switch,
    "return_statement": _Reader._return,
    "throw_statement": _Reader._throw,
    "try_statement": _Reader._try,
    "catch_clause": _Reader._handler,
    "break_statement": lambda _, __, row: c.Jump(row, "break"),
    "continue_statement": lambda _, __, row: c.Jump(row, "continue"),
    "goto_statement": lambda _, node, row: c.Jump(row, "goto", text_of(node.child_by_field_name("label"))),
}
_EXPRESSIONS: dict[str, Callable[[_Reader, Node], c.Node]] = {
    **dict.fromkeys(("qualified_identifier", "template_function"), _Reader._qualified),
    **dict.fromkeys(("pointer_expression", "unary_expression"), _Reader._unary),
    **dict.fromkeys(("string_literal", "concatenated_string", "raw_string_literal"), lambda _, n: c.Text(text_of(n))),
    **dict.fromkeys(("alignof_expression", "offsetof_expression", "user_defined_literal"), lambda *_: _SOME_NUMBER),
    "identifier": lambda reader, node: reader._named(text_of(node)),
    "number_literal": _Reader._number,
    "char_literal": lambda _, node: _ZERO if text_of(node).endswith(r"'\0'") else _SOME_NUMBER,
    "true": lambda *_: _ONE,
    "false": lambda *_: _ZERO,
    "null": lambda *_: c.NullPointer(),
    "this": lambda *_: c.This(),
    "parenthesized_expression": _Reader._parenthesised,
    "compound_statement": _Reader._statement_expression,
    "field_expression": _Reader._member,
    "subscript_expression": _Reader._subscript,
    "binary_expression": _Reader._binary,
    "comma_expression": lambda r, n: c.Binary(",", r.expression(_child(n, "left")), r.expression(_child(n, "right"))),
    "cast_expression": _Reader._cast,
    "assignment_expression": _Reader._assignment,
    "update_expression": _Reader._update,
    "conditional_expression": _Reader._choice,
    "sizeof_expression": _Reader._size,
    "call_expression": _Reader._call,
    "new_expression": _Reader._new,
    "delete_expression": lambda r, n: c.Delete(r.expression(n.named_children[-1]), n.children[-2].type == "]"),
    "initializer_list": lambda reader, node: c.Construct(UNKNOWN_KIND, reader._arguments(node)),
    "initializer_pair": lambda reader, node: reader.expression(_child(node, "value")),
    "compound_literal_expression": lambda r, n: c.Construct(r._base_kind(n), r._arguments(_child(n, "value"))),
}
