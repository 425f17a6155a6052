"""The little that is read of a function's body."""

from collections.abc import Callable, Iterator
from typing import Literal

from treebind.parse.grammar import name_start
from treebind.parse.tokens import (
    CLOSERS,
    FUNDAMENTAL,
    KEYWORDS,
    OPENERS,
    Words,
    find_outside,
    is_name,
    skip_group,
    split_commas,
)

_REPLACING = frozenset((access, method) for access in (".", "->") for method in ("clear", "assign"))
_AFTER_DECLARED_NAME = ("=", ";", "{", "(", ":", ",", "[")


def returned(body: Words) -> list[Words]:
    """The expression of each `return`, without those of lambdas."""
    found = []
    index = 0
    while index < len(body):
        word = body[index]
        index += 1
        if word == "return":
            end = find_outside(body, (";",), index)
            found.append(body[index:end])
            index = end
        elif word == "[" and body[index - 2] in ("=", "(", ",", "{", ";"):
            index = skip_group(body, find_outside(body, ("{", ";"), index - 1))
    return found


def local_declarations(body: Words) -> Iterator[tuple[str, Words, Words]]:
    """Each name that the body seems to declare, its declaration if that is a statement's start, and its initialiser."""
    start = 0
    for index in range(1, len(body) - 1):
        word, before, after = body[index], body[index - 1], body[index + 1]
        if before in (";", "{", "}"):
            start = index
        if after not in _AFTER_DECLARED_NAME or not is_name(word):
            continue
        indirect = before in ("*", "&", "&&") and after in ("=", ":")
        if indirect or before in FUNDAMENTAL or is_name(before) or (before == ">" and after != ","):
            words = (
                tuple(w for w in body[start : index + 1] if w not in ("static", "constexpr"))
                if index - start < 40
                else ()
            )
            plain = after not in (":", "[") and not {"(", "=", "return"} & set(words)
            if index - start > 1 or not indirect:  # Not `*out = 1`.
                end = find_outside(body, (";", ","), index) if plain and after == "=" else index
                yield word, words if plain else (), body[index + 2 : end]


Passing = Callable[[Words, int], bool]
"""Whether a function, given as its qualified name, reads the argument at a position."""


def reads_before_writing(body: Words, name: str, pointer: bool, callee_reads: Passing) -> bool:
    """Whether the body uses the value behind a pointer or reference parameter before it assigns to it."""
    for index in range(1, len(body) - 1):
        if body[index] != name or body[index - 1] in (".", "->", "::"):
            continue
        start, end = index, index + 1
        if pointer and body[index - 1] == "*":
            start -= 1
        elif pointer and body[end] == "[":
            end = skip_group(body, end)
        bare_pointer = pointer and (start, end) == (index, index + 1) and body[end] != "->"
        if body[start - 1] == "&" or body[start - 2 : start] == (">", ">"):
            return False  # Its address is passed on, or a stream fills it.
        if call := _call_around(body, start, end):
            return callee_reads(*call)
        if bare_pointer:
            continue  # The pointer is tested, which does not read its target.
        if body[start - 1] == "(" and body[end : end + 1] == (")",) and body[start - 2] not in KEYWORDS:
            end += 1
        following = body[end : end + 2]
        if following[:1] == ("=",):
            value = body[end + 1 : find_outside(body, (";", ",", ")"), end + 1)]
            return reads_before_writing(("=", *value, ";"), name, pointer, lambda *_: True)
        assigns_member = following[:1] in ((".",), ("->",)) and body[end + 2 : end + 3] == ("=",)
        return not assigns_member and following not in _REPLACING
    return False


def pointer_use(body: Words, name: str) -> Literal["", "one", "many", "kept"]:
    """Whether the body only follows a pointer, reaches other items through it, or stores it."""
    uses = set()
    for index in range(1, len(body) - 1):
        before, after = body[index - 1], body[index + 1]
        if body[index] != name or before in (".", "->", "::"):
            continue
        if after == "[":
            uses.add("one" if body[index + 2 : index + 4] == ("0", "]") else "many")
        elif after in ("++", "--") or (
            before != "*" and (after in ("+", "+=") or (before in ("++", "+") and after != "->"))
        ):
            uses.add("many")
        elif (
            before == "*"
            or after in ("->", "?", "&&", "==", "!=")
            or before == "!"
            or body[index - 2 : index] == ("if", "(")
        ):
            uses.add("one")
        else:
            is_local = index > 2 and body[index - 3] in ("*", "auto")
            uses.add("kept" if before == "=" and after == ";" and not is_local else "")
    ranked: tuple[Literal["many", "kept", "", "one"], ...] = ("many", "kept", "", "one")
    return next((use for use in ranked if use in uses), "")


def _call_around(body: Words, start: int, end: int) -> tuple[Words, int] | None:
    """The function, and the position, of which `body[start:end]` is a whole argument."""
    if body[start - 1] not in ("(", ",") or body[end : end + 1] not in ((")",), (",",)):
        return None
    depth = 0
    for opener in range(start - 1, max(start - 400, 0), -1):
        depth += (body[opener] in CLOSERS) - (body[opener] in OPENERS)
        if depth < 0:
            first = name_start(body, opener)
            if body[opener] != "(" or first == opener or body[first] == "assert" or body[first].startswith("__builtin"):
                return None
            member = body[first - 1] in (".", "->") and body[first - 2] != "this"
            return () if member else body[first:opener], len(split_commas((*body[opener + 1 : start], "?"))) - 1
    return None
