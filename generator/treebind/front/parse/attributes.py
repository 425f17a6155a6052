"""Attributes and vendor keywords, which may stand almost anywhere, and undefined macros, which look like them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from treebind.base.patterns import regex
from treebind.front.parse.tokens import Words, is_name, skip_group, split_commas

_WITH_GROUP = frozenset(
    {"__attribute__", "__attribute", "__declspec", "alignas", "_Alignas", "__asm__", "__asm", "asm", "_Pragma"}
    | {"__pragma", "__launch_bounds__", "__align__", "__cluster_dims__", "__maxnreg__", "__builtin_align__"}
)
_BARE = frozenset(
    {"__extension__", "__restrict", "__restrict__", "register", "_Noreturn", "__noinline__", "__grid_constant__"}
    | {"__cdecl", "__stdcall", "__fastcall", "__vectorcall", "__thiscall", "__unaligned"}
    | {"_Nullable", "_Nonnull", "_Null_unspecified", "__strong", "__weak", "__unsafe_unretained", "__kindof"}
)
NULLABILITY = frozenset({"_Nullable", "_Nonnull"})
ATTRIBUTE_STARTS = _WITH_GROUP | _BARE | {"["}
CUDA_QUALIFIERS = frozenset({"host", "device", "global", "constant", "shared", "managed"})
DEFINE_MACRO = "add the folder of the header that defines it with -I, or define it with -D"

_MACRO = regex(
    r"[A-Z_][A-Z0-9_]+|__\w+|_[A-Z]\w*_|[A-Za-z0-9]+(?:_[A-Z0-9]{2,})+|\w*[a-z]API\w*|[A-Z][A-Z0-9]+_[A-Z]{3,}_\w+"
)
_DECORATION = regex(
    r"API|EXPORT|IMPORT|EXTERN|DECL|CALL|INLINE|DLL|PUBLIC|VISIB|DEPRECAT|ATTR|NODISCARD|UNUSED|RESTRICT|CONSTEXPR"
    r"|NOEXCEPT|NOTHROW|HOST|DEVICE|^_"
)
_EXPORT = regex(r"_(?:API|EXPORTS?|IMPORT|DECL|DLL|PUBLIC|VISIBLE)$")
_AFTER_BODY = regex(r"PACKED|ALIGNED|DEPRECATED|ATTRIBUTE", re.IGNORECASE)


def read_attribute(words: Sequence[str], index: int) -> tuple[int, list[Words]]:
    """The index after the attribute that starts at `index`, and what it lists. The index is the same if none does."""
    word = words[index]
    if word in _BARE:
        return index + 1, [(word,)] if word in NULLABILITY else []
    following = words[index + 1] if index + 1 < len(words) else ""
    if word == following == "[":
        end = skip_group(words, index)
        return end, split_commas(tuple(words[index + 2 : end - 2]))
    if word not in _WITH_GROUP or following != "(":
        return index, []
    end = skip_group(words, index + 1)
    if word.startswith("__attribute"):
        return end, [listed for listed in split_commas(tuple(words[index + 3 : end - 2])) if listed]
    return end, [tuple(words[index + 2 : end - 1] if word == "__declspec" else words[index:end])]


def without_attributes(words: Words) -> Words:
    if ATTRIBUTE_STARTS.isdisjoint(words):
        return words
    kept = []
    index = 0
    while index < len(words):
        end = read_attribute(words, index)[0] if words[index] in ATTRIBUTE_STARTS else index
        if end == index:
            kept.append(words[index])
        index = max(end, index + 1)
    return tuple(kept)


@lru_cache(1 << 14)
def looks_like_macro(word: str) -> bool:
    return is_name(word) and _MACRO.fullmatch(word) is not None


def looks_like_decoration(word: str) -> bool:
    """Whether it is named as export and attribute macros are, and types are not."""
    return looks_like_macro(word) and _DECORATION.search(word) is not None


def looks_like_export(word: str) -> bool:
    """Surer than `looks_like_decoration`, for where the text is valid C++ too, as `struct LIB_API Name;` is."""
    return looks_like_macro(word) and _EXPORT.search(word) is not None


def looks_like_type_attribute(word: str) -> bool:
    """Whether it is more likely an attribute than a variable in `struct S {} word;`."""
    return looks_like_macro(word) and _AFTER_BODY.search(word) is not None
