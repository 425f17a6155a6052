"""What a name or a sentence suggests, by the data in `rules/words`."""

import re
from functools import cache
from typing import Any

from treebind.base.bundled import bundled_table
from treebind.base.words import words


def _table(name: str) -> dict[str, Any]:
    return bundled_table(f"rules/words/{name}.toml")


@cache
def listed(*kinds: str) -> frozenset[str]:
    lists = _table("names") | _table("lending")
    return frozenset(word for kind in kinds for word in lists[kind].split())


@cache
def phrase(name: str) -> re.Pattern[str]:
    phrases = _table("phrases")
    pattern = phrases[name] if isinstance(phrases[name], str) else "|".join(phrases[name])
    return re.compile(re.sub(r"\{([a-z_]+)\}", lambda part: phrases[part[1]], pattern), re.IGNORECASE)


@cache
def has_word(name: str, *kinds: str) -> bool:
    return not listed(*kinds).isdisjoint(words(name))


@cache
def has_verb(function: str, is_member: bool, *kinds: str) -> bool:
    """A method starts with its verb. A C function has its library and type first: `zip_file_set_source`."""
    if is_member:
        return not listed(*kinds).isdisjoint(words(function)[:1])
    asks = not listed("questions").isdisjoint(listed(*kinds))
    return has_word(function, *kinds) and (asks or not has_word(function, "questions"))


@cache
def is_size(name: str) -> bool:
    parts = words(name)
    if not parts:
        return False
    if re.fullmatch(r"n(?![aeou])[a-z]{2,}s|n(?:args|elems|entries|objects|outputs)", name):
        return True
    return (
        parts[-1] in listed("counts", "sizes")
        or parts[-1].endswith(tuple(listed("size_endings")))
        or parts[0] in listed("counts", "size_starts")
    )


def is_count(name: str) -> bool:
    return has_word(name, "counts")


def counts(count: str, items: str) -> bool:
    """Whether one is the other with a word for a count, even one that is joined to it: `nmatch`, `match_count`."""
    whole, own = ("".join(words(name)) for name in (count, items))
    rests = {whole.removeprefix(own), whole.removesuffix(own), whole.removesuffix(f"{own}s")} - {whole}
    return len(own) > 1 and not rests.isdisjoint(listed("counts"))


def _last_word(name: str) -> str:
    """Empty for a size: `numItems` counts items; it does not hold them."""
    parts = [word for word in words(name) if word not in ("p", "ptr", "out", "in")]
    is_measure = not parts or (is_size(name) and parts[-1] != "bytes") or parts[0] in listed("counts")
    return "" if is_measure else parts[-1]


def is_plural(name: str) -> bool:
    last = _last_word(name)
    return last.endswith("s") and last not in listed("not_plural")


def is_buffer(name: str) -> bool:
    last = _last_word(name)
    return last in listed("buffers") or last.endswith(("buf", "buffer", "data"))


def is_array(name: str) -> bool:
    return is_buffer(name) or is_plural(name)


def is_result(name: str) -> bool:
    return has_word(name, "results") or is_size(name)


@cache
def stem(name: str) -> frozenset[str]:
    """What a pointer or its size is named after: `src` for `srcSize` and `source`. Synonyms come out equal."""
    found = set()
    for word in words(name):
        if word in ("argc", "argv"):
            found.add("arg")
        elif word not in listed("counts", "sizes", "fillers"):
            ending = next((ending for ending in sorted(listed("size_endings")) if word.endswith(ending)), "")
            core = word.removesuffix(ending)
            side = "in" if core in listed("sources") else "out" if core in listed("destinations") else ""
            found.add(side or core.removesuffix("s"))
    return frozenset(found | set(re.findall(r"\d+$", name)))


def is_opposite(pointer: str, size: str) -> bool:
    """Whether one names the source and the other the destination."""
    return {"in", "out"} <= stem(pointer) ^ stem(size)


def is_range(first: str, second: str) -> bool:
    """`begin, end`, and `text, text_end`."""
    if not has_word(second, "ends"):
        return False
    return has_word(first, "beginnings") or set(words(second)) - listed("ends") <= set(words(first))


def type_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name.rpartition("::")[2]) if word not in listed("tags"))
