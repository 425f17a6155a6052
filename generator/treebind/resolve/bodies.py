"""The little that is read of a function's body."""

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


def declares_local(body: Words, expression: Words) -> bool:
    """Whether the body may declare a name that the expression uses, which would hide a field or a global."""
    names = set(filter(is_name, expression))
    for index in range(2, len(body) - 1):
        if body[index] in names and body[index + 1] in _AFTER_DECLARED_NAME:
            before = body[index - 1]
            if before in ("*", "&") and body[index + 1] in ("=", ":"):
                return True
            if before in FUNDAMENTAL or is_name(before) or (before == ">" and body[index + 1] != ","):
                return True
    return False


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
