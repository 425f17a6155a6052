"""Parses a function's body with tree-sitter, when it is asked for."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from treebind.base.once import cached_property
from treebind.front.parse.attributes import ATTRIBUTE_STARTS, read_attribute
from treebind.front.parse.extents import is_conversion
from treebind.front.parse.grammar import cpp_parser
from treebind.front.parse.tokens import Words, skip_group, tokenize

if TYPE_CHECKING:
    from tree_sitter import Node

    from treebind.front.parse.syntax import Body

_CONSTRUCTOR = "f::f()"
"""Stands for the declarator, since only a constructor may have all that can follow one."""
_TYPE_TAKING = ("va_arg", "__builtin_va_arg", "__builtin_offsetof", "__builtin_types_compatible_p", "_Static_assert")
_RESPELLED = {"__typeof__": "decltype", "__typeof": "decltype", "typeof": "decltype", "_Bool": "bool", "__shared__": ""}
_MASKED = (ATTRIBUTE_STARTS - {"asm", "__asm", "__asm__"}) | {
    "typename",
    "operator",
    *_TYPE_TAKING,
    *_RESPELLED,
    "<<",
    "__align__",
}
LESS_THAN = "<=>"
"""Stands for a `<` that the grammar might take to open template arguments, as in `a < b || c > (d)`."""
_FARTHEST_ANGLE = 64
_NAME_NODES = ("identifier", "type_identifier")


class Path(NamedTuple):
    """A node with the way up from it. tree-sitter finds a parent by descending from the root, which is slow."""

    node: Node
    up: Path | None


class BodyTree:
    """A preprocessed body. A node's row counts from the body's first.

    Attributes and `typename` are left out, and an operator that is called by its name is called `operator_`.
    A CUDA launch reads as a plain call, and `va_arg` and its like have no arguments.
    """

    def __init__(self, body: Body) -> None:
        self.root = cpp_parser().parse(f"{_CONSTRUCTOR}{body_text(body)}".encode(errors="replace")).root_node
        """If the grammar rejects a part, `root.has_error` is true, and that part is under an `ERROR` node."""

    @cached_property
    def parts(self) -> list[Node]:
        """A `compound_statement`, after a `field_initializer_list` if there is one; or else a `try_statement`."""
        definition = self.root.children[0]
        if self.root.child_count == 1 and definition.type == "function_definition":
            return definition.named_children[1:]
        return self.root.children

    def walk(self, without: frozenset[str] = frozenset()) -> Iterator[Path]:
        """Every named node in the order of the text, not entering those of some types. It needs no recursion."""
        pending = [Path(part, None) for part in reversed(self.parts)]
        while pending:
            path = pending.pop()
            yield path
            if path.node.named_child_count and path.node.type not in without:
                pending += [Path(child, path) for child in reversed(path.node.named_children)]

    @cached_property
    def mentions(self) -> dict[str, list[Path]]:
        """Where each unqualified name stands, in order. Members after `.` and `->` are not names."""
        found: dict[str, list[Path]] = {}
        for path in self.walk():
            if path.node.type in _NAME_NODES and not (path.up and path.up.node.type == "qualified_identifier"):
                found.setdefault(text_of(path.node), []).append(path)
        return found


@lru_cache(1 << 11)
def body_tree(body: Body) -> BodyTree:
    return BodyTree(body)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def words_of(node: Node | None) -> Words:
    return tokenize(text_of(node))


def body_text(body: Body) -> str:
    """What the grammar is given: the tokens in their rows, with spaces between them."""
    words = list(body.words)
    if not _MASKED.isdisjoint(words):
        _mask(words)
    if "<" in words and ">" in words:
        _mark_comparisons(words)
    bounds = (*accumulate(body.row_lengths, initial=0), len(words))
    rows = []
    owed = 0  # A raw string brings its own line breaks.
    for start, end in pairwise(bounds):
        row = " ".join(words[start:end])
        if start == end and owed:
            owed -= 1
        else:
            rows.append(row)
            owed += row.count("\n")
    return "\n".join(rows).replace(" > >", " >>")  # The tokeniser splits `>>`, and the grammar reads it either way.


def _mask(words: list[str]) -> None:
    """Hide what the grammar rejects in an expression. Each token keeps its place, and so its row."""
    for index, word in enumerate(words):
        if word not in _MASKED:
            continue
        ahead = words[index + 1 : index + 5]
        if word in _RESPELLED:
            words[index] = _RESPELLED[word]
            continue
        if word == "<<":
            end = _launch_end(words, index) if ahead[:1] == ["<"] else index
        elif word in _TYPE_TAKING:
            if ahead[:1] == ["("]:
                end = skip_group(words, index + 1) - 1
                words[index + 2 : end] = [""] * (end - index - 2)
            continue
        elif word == "__align__":
            end = skip_group(words, index + 1) if ahead[:1] == ["("] else index
        elif word == "typename":
            end = index + ("::" in ahead[:2] or "<" in ahead[:2])
        elif word == "operator":
            is_called = "(" in ahead[1:] and not is_conversion(ahead[0])
            end = index + 1 + ahead.index("(", 1) if is_called else index
        else:
            end = read_attribute(words, index)[0]
        words[index:end] = [""] * (end - index)
        if word == "operator" and end > index:
            words[index] = "operator_"


def _launch_end(words: list[str], start: int) -> int:
    """The index after the `>>>` of a launch."""
    for index in range(start, len(words)):
        if words[index : index + 4] == [">", ">", ">", "("]:
            return index + 3
        if words[index] == ";":
            break
    return start


def _mark_comparisons(words: list[str]) -> None:
    for index in [index for index, word in enumerate(words) if word == "<"]:
        ahead = words[index + 1 : index + _FARTHEST_ANGLE]
        if ">" in ahead:
            between = ahead[: ahead.index(">")]
            is_logic = any(a in ("&&", "||") and b not in (",", "...", ")") for a, b in pairwise(between))
            if is_logic and "::" not in between:
                words[index] = LESS_THAN
