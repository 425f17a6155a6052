"""The attributes of each parameter of a function, which masking sets aside."""

from treebind.base.patterns import regex
from treebind.front.parse.attributes import ATTRIBUTE_STARTS, NULLABILITY, read_attribute
from treebind.front.parse.tokens import Tokens, Words, skip_group, split_commas
from treebind.front.preprocess.hidden import SAL

_SAL = regex(SAL)


def parameter_attributes(tokens: Tokens, name: int, end: int, has_macros: bool) -> tuple[tuple[Words, ...], ...]:
    """`name` is the index of the function's name. With `has_macros`, some undefined macro may be an annotation."""
    words = tokens.words
    if not has_macros and ATTRIBUTE_STARTS.isdisjoint(words[name:end]):
        return ()
    start = next((index for index in range(name, end) if words[index] == "(" and words[index - 1] != "operator"), None)
    if start is None:
        return ()
    found = tuple(map(_attributes, split_commas(tuple(words[start + 1 : tokens.after_group(start) - 1]))))
    return found if any(found) else ()


def _attributes(words: Words) -> tuple[Words, ...]:
    """Those of the parameter itself, and not of a pointer that it points to, or of a callback's parameters."""
    found: list[Words] = []
    index = 0
    while index < len(words) and words[index] != "=":
        word, following = words[index], words[index + 1 : index + 2]
        end, listed = read_attribute(words, index) if word in ATTRIBUTE_STARTS else (index, [])
        if _SAL.fullmatch(word):
            end = skip_group(words, index + 1) if following == ("(",) else index + 1
            listed = [words[index:end]]
        elif word == "*":
            found = [attribute for attribute in found if attribute[0] not in NULLABILITY]
        elif word == "(" and following != ("*",):
            end = skip_group(words, index)
        found += filter(None, listed)
        index = max(end, index + 1)
    return tuple(found)
