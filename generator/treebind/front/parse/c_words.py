"""Finds the words by which a text is C and not C++, and respells them so that it is both."""

import re

from treebind.base.patterns import regex
from treebind.front.parse.tokens import FUNDAMENTAL
from treebind.model.dialect import C_KEYWORDS, NAMES_IN_C, respelled

_CPP = regex(r"\b(?:template\s*<|(?:public|private|protected)\s*:(?!\s*\d)|namespace\s+\w*\s*\{|class\s+\w|using\s+\w)")
_TRUTH = frozenset({"bool", "true", "false"})
_NAME = "|".join(sorted(NAMES_IN_C - _TRUTH))
_STARTS_EXPRESSION = r"(?!(?:return|else|do|case|throw|delete|new|operator|sizeof|co_\w+|and|or|not)\b)"
_DECLARED = regex(
    rf"\b{_STARTS_EXPRESSION}\w+(?:\s*\*)*\s*\b({_NAME})\s*(?:[;)]|,(?!\s*\()|\[\s*\w|:\s*\d)"
    rf"|\(\s*\*\s*(?!this)({_NAME})\s*\)\s*\("
    rf"|(?:->|\w\.)\s*(?!template|operator)({_NAME})\b"
    rf"|\b(?:struct|union|enum)\s+(?!class)({_NAME})\s*[{{*]"
    rf"|\b(?:int|void|char|long|double|float|_Bool)(?:\s*\*)*\s*\b(?!operator)({_NAME})\s*\("
    r"|\btypedef\b[^;<(]*\b(bool)\s*;"
)
_ENUMERATORS = regex(r"\benum\b[\w\s]*\{([^}]*)")
_ENUMERATOR = regex(r"(?:^|,)\s*(\w+)")
_RETHROW = regex(r"\b[A-Z_]+\s+throw\s*;")
_RESTRICT = regex(r"[*\[]\s*(?:const\s+)?restrict\b\s*[\w,)\]]")
_REGISTER = regex(r"\bregister\s+\w+[\s*]+\w")
_COMPLEX = regex(r"\b(?:float|double)\s+complex\b\s*[\w*(]|\bcomplex\s+(?:float|double|long)\b")
_USES = {"restrict": _RESTRICT, "register": _REGISTER, "complex": _COMPLEX, "_Atomic": regex(r"\b_Atomic\s+\w")}
_SOUGHT = NAMES_IN_C - _TRUTH | C_KEYWORDS.keys() - {"I"}
_ANY = regex(rf"\b(?:{'|'.join(sorted(_SOUGHT))}|typedef\b[^;]*\bbool)\b")
_IN_BOUND = regex(r""""(?:[^"\\\n]|\\.)*"|\[(?:[ \t]*(?:static|const|volatile|(?:__)?restrict(?:__)?)\b)+""")
_NOT_NULL = regex(r"(\w+|\S)(\s*)\b(\w+) *\[[\w ]*\bstatic 1 *\](?! *\[)")
_BEFORE_TYPE = frozenset({"(", ",", "const", "struct", "union", "enum"})
_LITERAL_OR_WORD = regex(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+'|\w+""")


def looks_like_cpp(text: str) -> bool:
    return "::" in text or bool(_CPP.search(text))


def may_have_c_words(words: frozenset[str]) -> bool:
    return "bool" in words or not _SOUGHT.isdisjoint(words)


def c_words(text: str) -> frozenset[str]:
    """`text` has no comments."""
    if "::" in text or not _ANY.search(text):
        return frozenset()
    text = _LITERAL_OR_WORD.sub(lambda found: found[0] if found[0][0] not in "\"'" else '""', text)
    if _CPP.search(text):
        return frozenset()
    found = {word for match in _DECLARED.findall(_RETHROW.sub(";", text)) for word in match if word}
    for body in _ENUMERATORS.findall(text):
        found |= NAMES_IN_C.intersection(_ENUMERATOR.findall(re.sub(r"\([^)]*\)", "", body)))
    found |= {word for word in C_KEYWORDS.keys() - _USES if word.startswith("_") and re.search(rf"\b{word}\b", text)}
    found |= {word for word, use in _USES.items() if use.search(text)}
    return frozenset(found)


def as_cpp(text: str) -> str:
    """The parser reads C's keywords that start with an underscore as they are."""
    if "::" not in text:
        text = _NOT_NULL.sub(_as_pointer, text) if "static 1" in text else text
        text = _IN_BOUND.sub(lambda found: "[" if found[0][0] == "[" else found[0], text)
    if not (words := {word for word in c_words(text) if word in _USES or not word.startswith("_")}):
        return text
    return _LITERAL_OR_WORD.sub(lambda found: respelled(found[0]) if found[0] in words else found[0], text)


def _as_pointer(found: re.Match[str]) -> str:
    """`name[static 1]` is how C says that a pointer is not null. It says nothing of the length."""
    before, space, word = found.groups()
    return f"{before}{space}{word}*" if before in _BEFORE_TYPE or word in FUNDAMENTAL else f"{before}{space}*{word}"
