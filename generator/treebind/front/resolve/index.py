"""Tells from unexpanded text which chunks seem to declare a type, so that the others need not be parsed.

It may name too many, and it misses what macros declare; a failed look-up goes on to every chunk with the name.
"""

import re
from collections.abc import Iterable
from itertools import chain

from treebind.base.patterns import regex
from treebind.front.preprocess import Chunk

DIRECTIVES = "using namespace"
"""Stands for a name, to find the chunks with a using-directive or an inline namespace."""

_TAG_HEAD = r"\s((?:[\w\s]+|::|\([^;{}]{0,200}?\)(?=\s*\w)|\[\[[^;{}]{0,200}?\]\]){0,20}+)([;{:<])"
_TAGS = [regex(key + _TAG_HEAD) for key in ("class", "struct", "union", "enum")]  # A fixed start is quicker.
_USING = regex(r"using\s+(namespace\b)?([^;=\[(]{1,200})")
_TYPEDEF = regex(r"typedef\s([^;{]{1,2000})(\{?)")
_AFTER_BODY = regex(r"\}([ \t]*[\w*][\w\s*,]{0,200});")
_NAMESPACE_ALIAS = regex(r"namespace\s+(\w+)\s*=")
_FUNCTION_POINTER = regex(r"\([\w\s]*\*\s*(\w+)\s*\)\s*\(")
_WORD = regex(r"[^\W\d]\w*")


class DeclarationIndex:
    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self.declaring: dict[str, list[Chunk]] = {}
        self.forwarding: dict[str, list[Chunk]] = {}
        """The chunks with a forward declaration, which seldom adds anything to the definition."""
        for chunk in chunks:
            declared, forwarded = _scan(chunk.text)
            for name in declared:
                self.declaring.setdefault(name, []).append(chunk)
            for name in forwarded:
                self.forwarding.setdefault(name, []).append(chunk)


def _scan(text: str) -> tuple[set[str], set[str]]:
    declared: list[str] = []
    forwarded: list[str] = []
    names: set[str] = set()
    for match in chain.from_iterable(tag.finditer(text) for tag in _TAGS):
        template = text[max(match.start() - 12, 0) : match.start()].rstrip().endswith(">")
        (forwarded if match[2] == ";" and not template else declared).append(match[1])
    for directive, target in _USING.findall(text):
        if directive:
            names.add(DIRECTIVES)
        else:
            declared.append(target.rpartition(":")[2])
    if "typedef" in text:
        for declarators, body in _TYPEDEF.findall(text):
            if not body:
                pointer = _FUNCTION_POINTER.search(declarators)
                declared.append(pointer[1] if pointer else _without_type(declarators))
        declared += _AFTER_BODY.findall(text)
    if "inline namespace" in text:
        names.add(DIRECTIVES)
    names.update(_NAMESPACE_ALIAS.findall(text), _WORD.findall(" ".join(declared)))
    return names, set(_WORD.findall(" ".join(forwarded)))


def is_macro_argument(name: str, text: str) -> bool:
    """Whether a statement that starts with a macro passes it the name."""
    pattern = rf"^[ \t]*[A-Z_][A-Z0-9_]*\s*\([^;{{}}]{{0,200}}?\b{re.escape(name)}\b"
    return re.search(pattern, text, re.MULTILINE) is not None


def _without_type(declaration: str) -> str:
    rest = declaration.rpartition(">")[2] if "(" not in declaration else declaration
    return rest if "," in rest or "(" in rest or "[" in rest else (rest.split() or [""])[-1]
