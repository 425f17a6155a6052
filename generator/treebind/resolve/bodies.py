"""The little that is read of a function's body."""

from collections.abc import Iterator

from treebind.parse.tokens import FUNDAMENTAL, Words, find_outside, is_name, skip_group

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


def reads_before_writing(body: Words, name: str, pointer: bool) -> bool:
    """Whether the body uses the value behind a pointer or reference parameter before it assigns to it."""
    for index in range(1, len(body) - 1):
        if body[index] != name or body[index - 1] in (".", "->", "::"):
            continue
        start, end = index, index + 1
        if pointer:
            if body[index - 1] == "*":
                start -= 1
            elif body[end] == "[":
                end = skip_group(body, end)
            elif body[end] != "->":
                continue  # The pointer is tested or passed on; its target is not read here.
        if body[start - 1] == "(" and body[end : end + 1] == (")",) and not is_name(body[start - 2]):
            start, end = start - 1, end + 1
        following = body[end : end + 3]
        if following[:1] == ("=",):
            value = body[end + 1 : find_outside(body, (";", ",", ")"), end + 1)]
            return reads_before_writing(("=", *value, ";"), name, pointer)
        if following[:1] in ((".",), ("->",)) and following[1:2] in (("clear",), ("assign",)):
            return False
        if not pointer and (body[start - 1] == "&" or body[start - 2 : start] == (">", ">")):
            continue  # Its address is passed on, or a stream fills it.
        return True
    return False
