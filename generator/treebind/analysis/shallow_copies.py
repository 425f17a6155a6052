"""Whether a class's destructor frees what a member-by-member copy would share."""

from tree_sitter import Node

from treebind.base.words import words
from treebind.model.declarations import Function, Record, Variable
from treebind.model.types import FunctionType, Pointer, is_const, unaliased
from treebind.model.unit import Model

_RELEASES = frozenset({"free", "close", "destroy", "release", "unref", "munmap"})


def frees_a_field(model: Model, record: Record, destructor: Function) -> bool:
    """With no body to read, any pointer that can be written through may be freed."""
    fields = record.fields
    pointers = {field.simple_name for field in fields if _is_mutable_pointer(field)}
    body = model.body(destructor) if fields else None
    if body is None:
        return bool(pointers)
    every = {field.simple_name for field in fields}
    for node in _below(*body.tree.parts):
        if node.type not in ("delete_expression", "call_expression"):
            continue
        callee = node.child_by_field_name("function")
        is_release = callee is None or not _RELEASES.isdisjoint(words(_text(callee)))
        # A method of its own, such as `clear()`, may free anything.
        is_own = callee is not None and callee.type == "identifier" and _text(callee) not in every
        mentioned = {_text(each) for each in _below(node) if each.type.endswith("identifier")}
        if mentioned & (every if is_release else pointers) or (pointers and (is_own or callee is None)):
            return True
    return False


def _is_mutable_pointer(field: Variable) -> bool:
    plain = unaliased(field.type)
    target = unaliased(plain.target) if isinstance(plain, Pointer) else None
    return isinstance(plain, Pointer) and not is_const(plain.target) and not isinstance(target, FunctionType)


def _below(*tops: Node) -> list[Node]:
    nodes = [*tops]
    for node in nodes:
        nodes += node.named_children
    return nodes


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
