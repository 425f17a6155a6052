"""What every part of a plan has in common: it is a frozen tree, which can be asked about and rewritten."""

import re
from collections.abc import Iterator
from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple

_Tree = TypeVar("_Tree")


class Node(Struct, frozen=True):
    """Fields are positional. Types in a plan come from `Registry.absolute`, so they are valid in any scope."""


def nodes_in(tree: object) -> Iterator[Node]:
    """The nodes of a tree, or of a tuple of trees, outer ones first."""
    pending = [tree]
    while pending:
        if isinstance(part := pending.pop(), tuple):
            pending += reversed(part)
        elif isinstance(part, Node):
            yield part
            pending += reversed(astuple(part))


def names_in(tree: object) -> set[str]:
    """The words of every name, and of all the user's text, in a tree of plans and types."""
    texts: set[str] = set()
    seen: set[int] = set()
    pending = [tree]
    for part in pending:
        if type(part) is str:
            texts.add(part)
        elif part and id(part) not in seen:
            seen.add(id(part))
            pending += part if isinstance(part, tuple) else astuple(part) if isinstance(part, Struct) else ()
    return set(re.findall(r"[\w$]+", " ".join(texts)))


def substituted(tree: _Tree, old: Node, new: object) -> _Tree:
    """The tree with `new` wherever it had `old`."""
    result: object = tree
    if tree == old:
        result = new
    elif isinstance(tree, tuple):
        result = tuple([substituted(part, old, new) for part in tree])
    elif isinstance(tree, Node):
        result = type(tree)(*[substituted(part, old, new) for part in astuple(tree)])
    return cast(_Tree, result)
