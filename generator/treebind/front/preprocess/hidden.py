"""Annotations that a header defines away for this compiler, although they hold whatever compiles it."""

import re
from functools import lru_cache

from treebind.base.patterns import regex

SAL = r"_(?:In|Out|Inout|Outptr|COM_Outptr|Outref|Ret|Frees_ptr|Post_invalid|Post_ptr_invalid|Field_size)(?:_[a-z]+)*_"
_EMPTY = regex(r"(\([^)]*\))?\s*")
_ABOUT_POINTERS = r"nonnull|malloc|access|lifetime|counted_by|sized_by|ended_by|noescape|ownership_"
_SHOWN = regex(
    rf"#[ \t]*define[ \t]+(\w+)((?:\([^)\n]*\))?[ \t]+(?:_Nullable|_Nonnull|{SAL}(?:\([^\n]*\))?"
    rf"|(?:__attribute__[ \t]*\(\(|\[\[)[ \t\w:]*?(?:{_ABOUT_POINTERS})[^\n;{{]*(?:\)\)|\]\])))[ \t]*$",
    re.MULTILINE,
)


def revealed(name: str, definition: str, code: str) -> str:
    """What follows a macro's name in its `#define`. If that is empty, another branch of the file may say more."""
    if not (empty := _EMPTY.fullmatch(definition)):
        return definition
    if re.fullmatch(SAL, name):
        return f"{empty[1] or ''} __attribute__(({name}{empty[1] or ''}))"
    shown = _shown(code).get(name, "")
    return shown if shown and shown.startswith("(") == bool(empty[1]) else definition


@lru_cache(8)
def _shown(code: str) -> dict[str, str]:
    return dict(_SHOWN.findall(code))
