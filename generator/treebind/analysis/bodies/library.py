"""The table that stands in for the bodies of libc and the standard library."""

from functools import cache

from msgspec import Struct

from treebind.analysis.bodies.kinds import Form
from treebind.base.bundled import bundled_table


class Behaviour(Struct, frozen=True):
    """`library.toml` explains the words."""

    arguments: tuple[str, ...]
    rest: str
    result: str


class Library(Struct, frozen=True):
    functions: dict[str, Behaviour]
    forms: dict[str, Form]
    methods: dict[str, str]
    """What each method of a standard type does."""
    count_words: frozenset[str]
    removing: frozenset[str]


def _behaviour(text: str) -> Behaviour:
    arguments, _, result = text.partition("->")
    named, _, rest = arguments.partition("...")
    return Behaviour(tuple(named.split()), rest.strip(), result.strip())


@cache
def library() -> Library:
    table = bundled_table("analysis/bodies/library.toml")
    return Library(
        {name: _behaviour(text) for text, names in table["functions"].items() for name in names.split()},
        {name: Form[form.upper()] for form, names in table["types"].items() for name in names.split()},
        {name: action for action, names in table["methods"].items() for name in names.split()},
        frozenset(table["reference_counts"].split()),
        frozenset(table["removing"].split()),
    )
