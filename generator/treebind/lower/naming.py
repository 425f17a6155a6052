"""Python names for C++ names."""

import keyword
import re
import unicodedata
from functools import cache

from treebind.base.patterns import regex
from treebind.config.rules import Rule
from treebind.config.settings import Settings
from treebind.model.dialect import written_name

_WORD_BOUNDARY = regex(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])")
PYTHONS_OWN = frozenset({*dir(object), "__dict__", "__module__", "__name__", "__qualname__", "__weakref__"})
"""Attributes that a class or module cannot do without."""


@cache
def identifier(name: str) -> str:
    """The nearest name that Python can spell."""
    name = written_name(name)
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name)
    if not name.isidentifier():
        name = re.sub(r"\W+", "_", name).strip("_")
        name = name if name.isidentifier() else f"_{name}"
    return f"{name}_" if keyword.iskeyword(name) or name == "__debug__" else name


def python_name(name: str, rule: Rule, settings: Settings, *, recase: bool = True) -> str:
    """The name after `rename`, `strip_prefix` and `naming`. Types and constants keep their case."""
    if rule.rename:
        return identifier(rule.rename)
    for prefix in settings.strip_prefix if rule.strip_prefix is None else rule.strip_prefix:
        if name.startswith(prefix) and name.removeprefix(prefix)[:1].isidentifier():
            name = name.removeprefix(prefix)
            break
    return cased(name, rule, settings) if recase else identifier(name)


def cased(name: str, rule: Rule, settings: Settings) -> str:
    if (rule.naming or settings.naming) == "snake_case":
        name = _WORD_BOUNDARY.sub("_", name).lower()
    return identifier(name)


def enum_member_name(name: str) -> str:
    """The `enum` module keeps `mro`, `_sunder_` and `__dunder__` names for itself."""
    while name == "mro" or re.fullmatch(r"_[^_](.*[^_])?_|__[^_](.*[^_])?__", name):
        name += "_"
    return name


def unique(name: str, taken: "set[str] | frozenset[str]") -> str:
    while name in taken:
        name += "_"
    return name
