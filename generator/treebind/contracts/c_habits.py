"""Two habits of C that a type does not show: a format with its values, and a `char` that is a number."""

import re

from treebind.base.patterns import regex
from treebind.contracts import vocabulary as names
from treebind.model.declarations import Function
from treebind.model.queries import alias_names, builtin_name, pointee
from treebind.model.types import Type, is_const

_FORMAT_ATTRIBUTE = regex(r"format_*\s*\(\s*_*(\w+?)_*\s*,")
_RETURNS_NUMBER = regex(r"(?i)\breturns?\b[^.'\"]*?(?<![\w'\"])(?:-?\d|true|false|non-?zero)\b(?!['\"])")


def is_like_printf(function: Function) -> bool:
    """Whether its last parameter is a format of `printf`'s kind. Other formats describe what to pack or to parse."""
    text = pointee(function.parameters[-1].type) if function.variadic and function.parameters else None
    if text is None or builtin_name(text) != "char" or not is_const(text):
        return False
    if stated := next(filter(None, map(_FORMAT_ATTRIBUTE.search, function.attributes)), None):
        return stated[1].endswith("printf")
    name, last = function.simple_name, function.parameters[-1].name
    if "printf" in name.lower():
        return True
    if "scanf" in name.lower() or names.has_word(name, "other_formats"):
        return False
    is_printing = names.has_word(name, "printing")
    if names.has_word(last, "formats"):
        return is_printing or builtin_name(function.result) == "void" or "printf" in function.doc.text
    return is_printing and (not last or names.has_word(last, "messages"))


def is_named_like_code(type_: Type) -> bool:
    """`typedef char my_bool`."""
    return builtin_name(type_) == "char" and any(names.has_word(alias, "codes") for alias in alias_names(type_))


def returns_code(function: Function) -> bool:
    """Whether a `char` result is a truth value or a code. In C it is, unless something speaks of characters."""
    name, doc = function.simple_name, function.doc.text
    if builtin_name(function.result) != "char" or function.virtual:
        return False
    if names.has_word(name, "predicates") and not names.has_word(name, "getters", "converting"):
        return True
    aliases = (alias.rpartition("::")[2] for alias in alias_names(function.result))
    if any(names.has_word(each, "characters", "letters") for each in (name, *aliases)):
        return False
    speaks_of_characters = bool(re.search(r"(?i)\b(?:char|character|letter)s?\b|'.'", doc))
    is_number = names.has_word(name, "codes") or bool(_RETURNS_NUMBER.search(doc))
    takes_character = any(builtin_name(each.type) == "char" for each in function.parameters)
    return not speaks_of_characters and (is_number or (function.extern_c and not takes_character))
