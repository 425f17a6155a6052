"""What the sources that read a header's annotations have in common."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from treebind.base.patterns import regex
from treebind.contracts import facets as f
from treebind.contracts.contract import Claim, Evidence, Strength
from treebind.contracts.notation import Notation, NotationError
from treebind.contracts.pointers import Indirection, is_byte
from treebind.model.declarations import Declared

_CALL = regex(r"(?:\w+\s*::\s*)?(\w+)\s*(?:\((.*)\))?", re.DOTALL)


class Attribute(NamedTuple):
    text: str
    name: str
    """Without its namespace, or the underscores around it."""
    arguments: tuple[str, ...]


def attributes_in(texts: Iterable[str]) -> Iterator[Attribute]:
    for text in texts:
        if found := _CALL.fullmatch(text):
            arguments = tuple(each.strip() for each in re.split(r",(?![^(]*\))", found[2] or "") if each.strip())
            yield Attribute(text, found[1].strip("_"), arguments)


def extent_of(
    notation: Notation, length: str, pointer: Indirection | None = None, *, in_bytes: bool = False
) -> f.Extent:
    """`Many` if the length cannot be read. One in bytes is only of use for bytes."""
    try:
        size = notation.size(re.sub(r"(^|[-+*/(])\s*\*\s*", r"\1", length))
    except NotationError:
        return f.Many()
    is_in_items = not in_bytes or (pointer is not None and is_byte(pointer.inner or pointer.target))
    return f.Items(size) if is_in_items and not isinstance(size, f.Code) else f.Many()


def stated(declaration: Declared, pointer: Indirection, values: Iterable[f.Value], annotation: str) -> Iterator[Claim]:
    """An object is passed whichever way its contents go, so its direction is left out."""
    evidence = Evidence(Strength.DECLARATION, f"it is annotated `{annotation}`", declaration.location)
    for value in values:
        if not (isinstance(value, f.Direction) and pointer.is_instance):
            yield Claim(pointer.subject, value, evidence)
