"""Finds the declaration that a demangled symbol names."""

import re
from collections import Counter
from collections.abc import Iterator

from treebind.base.patterns import regex
from treebind.model.declarations import Function, Record, Variable
from treebind.model.spelling import spell
from treebind.model.types import Array, FunctionType, Pointer, Type, unaliased, unqualified
from treebind.model.unit import Model

_QUALIFIERS = regex(r"(?: const| volatile| &&| &)*$")
_IMPLIED = regex(r"std::(allocator|char_traits|less|default_delete|hash|equal_to)<")
_LIBRARY_SPELLINGS = regex(r"__cxx11::|__1::|basic_(\w+)<char ?>")
_INTEGERS = {
    "int8_t": "signed char",
    "uint8_t": "unsigned char",
    "int16_t": "short",
    "uint16_t": "unsigned short",
    "int32_t": "int",
    "uint32_t": "unsigned int",
    **dict.fromkeys(("int64_t", "intptr_t", "intmax_t", "ptrdiff_t", "ssize_t"), "long"),
    **dict.fromkeys(("uint64_t", "uintptr_t", "uintmax_t", "size_t"), "unsigned long"),
}


def split_signature(demangled: str) -> tuple[str, list[str] | None, str]:
    """The qualified name, the parameter types (None for a variable or a C function), and the qualifiers after them."""
    text = _QUALIFIERS.sub("", demangled)
    if not text.endswith(")"):
        return demangled, None, ""
    start = next(index for index in range(len(text) - 1, -1, -1) if text.count("(", index) == text.count(")", index))
    return text[:start], list(_items(text[start + 1 : -1])), demangled[len(text) :]


def class_of(demangled: str, model: Model) -> Record | None:
    """The class that a vtable or type information is for."""
    match = re.fullmatch(r"(?:vtable|VTT|typeinfo) for ([\w:]+)", demangled)
    return next((found for found in model.find(match[1]) if isinstance(found, Record)), None) if match else None


def declaration_of(demangled: str, model: Model) -> Function | Variable | None:
    """None if no header declares it, or if two overloads fit it equally well."""
    name, parameters, qualifiers = split_signature(demangled)
    if not re.fullmatch(r"(\w+::)*(~?\w+|operator\W.*)", name):
        return None
    declared = model.find(name)
    functions = [found for found in declared if isinstance(found, Function) and not (found.defined or found.deleted)]
    if parameters is None:
        variables = (found for found in declared if isinstance(found, Variable))
        return next(variables, None) or next((found for found in functions if found.extern_c), None)
    wanted = [_words(text) for text in parameters if text != "..."]
    shape = (len(wanted), "const" in qualifiers, qualifiers.count("&"))

    def distance(function: Function) -> int:
        spelled = (_words(spell(_decayed(parameter.type))) for parameter in function.parameters)
        return sum(((ours - theirs) + (theirs - ours)).total() for ours, theirs in zip(spelled, wanted, strict=True))

    fitting = (found for found in functions if (len(found.parameters), found.const, len(found.ref_qualifier)) == shape)
    best = sorted(fitting, key=distance)
    return best[0] if len(best) == 1 or (best and distance(best[0]) < distance(best[1])) else None


def _decayed(type_: Type) -> Type:
    type_ = unaliased(type_)
    if isinstance(type_, Array):
        return Pointer(type_.element)
    return Pointer(type_) if isinstance(type_, FunctionType) else unqualified(type_)


def _items(text: str) -> Iterator[str]:
    """Split at the commas outside brackets, up to the first bracket that closes none."""
    depth = start = 0
    for index, char in enumerate(text + ")"):
        depth += (char in "<([") - (char in ">)]")
        if depth < 0 or (depth == 0 and char == ","):
            if item := text[start:index].strip():
                yield item
            start = index + 1
        if depth < 0:
            return


def _words(type_: str) -> Counter[str]:
    """A type's tokens, without what only one of the demangler and the header spells out."""
    while implied := _IMPLIED.search(type_):
        argument = next(_items(type_[implied.start() :]))
        type_ = type_[: implied.start()].rstrip(", ") + type_[implied.start() + len(argument) :]
    type_ = _LIBRARY_SPELLINGS.sub(lambda match: match[1] or "", type_)
    return Counter(word for token in re.findall(r"\w+|&&|[*&]", type_) for word in _INTEGERS.get(token, token).split())
