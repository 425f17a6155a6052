"""Works out what a source must do to include headers that are C, or that use names which `Python.h` has taken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from treebind.base.bundled import bundled_table
from treebind.base.structs import replace
from treebind.front.parse.c_words import c_words, looks_like_cpp, may_have_c_words
from treebind.front.parse.syntax import AliasSyntax, EnumeratorSyntax, FunctionSyntax, TagSyntax, VariableSyntax
from treebind.front.preprocess import platform
from treebind.front.resolve.c_functions import MAY_BE_ONLY_C, mended_functions
from treebind.model.declarations import Declaration, Record, Variable
from treebind.model.dialect import NAMES_IN_C, Dialect, Redeclared, written_name

if TYPE_CHECKING:
    from treebind.front.preprocess import Chunk, Preprocessed
    from treebind.front.resolve.scopes import Entity, Namespace


@cache
def prelude_names() -> dict[str, frozenset[str]]:
    table = bundled_table("front/resolve/prelude_names.toml")
    return {origin: frozenset(names.split()) for origin, names in table.items()}


def dialect_of(source: Preprocessed, root: Namespace, declarations: Sequence[Declaration]) -> Dialect:
    dialect = _respellings(source, root)
    own = _own_c_chunks(source)
    redeclared, set_aside = _mended(source, own, declarations)
    needs = {
        "c_atomics.h": f"{platform.BUILT_IN}/stdatomic.h" in source.sources
        or any("_Atomic" in each.words and "_Atomic" not in source.macros.history for each in own),
        "c_complex.h": "complex" in dialect.words,
        "c_dialect.h": any(each.lines for each in redeclared),
    }
    support = tuple(f"treebind/{name}" for name, is_needed in needs.items() if is_needed)
    return replace(dialect, support=support, redeclared=tuple(redeclared), set_aside=set_aside)


def _own_c_chunks(source: Preprocessed) -> list[Chunk]:
    """The system's headers are fit for C++."""
    system = (*platform.system_include_dirs(), platform.BUILT_IN)
    own = (each for each in source.chunks if each.is_input or not each.file.startswith(system))
    return [each for each in own if not looks_like_cpp(each.text)]


def _mended(
    source: Preprocessed, chunks: list[Chunk], declarations: Sequence[Declaration]
) -> tuple[list[Redeclared], dict[str, str]]:
    if not any(MAY_BE_ONLY_C.search(each.text) for each in chunks):
        return [], {}
    fields = defaultdict(list)
    for record in (each for each in declarations if isinstance(each, Record)):
        names = [written_name(each.simple_name) for each in record.members if isinstance(each, Variable)]
        for name in names:
            fields[name].append(names)
    return mended_functions([(source.expand(each).text, each.line) for each in chunks], fields)


def _respellings(source: Preprocessed, root: Namespace) -> Dialect:
    taken = tuple(sorted(name for name, found in root.table.items() if _is_taken(source, name, found)))
    used: dict[Chunk, set[str]] = {}
    for chunk in source.chunks:
        if not chunk.is_input and not may_have_c_words(chunk.words):
            continue
        text = source.expand(chunk).text if chunk.is_input and "::" not in chunk.text else chunk.text
        if words := {word for word in c_words(text) if word not in source.macros.history}:
            used[chunk] = words
    inputs = [chunk for chunk in source.chunks if chunk.is_input]
    is_mixed = any(looks_like_cpp(chunk.text) for chunk in inputs)
    is_lax = not is_mixed and any(
        {"static", "return"} <= chunk.words and "__cplusplus" not in chunk.source.code for chunk in inputs
    )
    if not used:
        return Dialect(is_lax=is_lax, taken=taken)
    words = set[str]().union(*used.values())
    if "complex" in words and "I" not in source.macros.history and any("I" in chunk.words for chunk in used):
        words.add("I")
    is_respelled_alone = is_mixed and not words.isdisjoint({*NAMES_IN_C, "restrict", "register", "complex"})
    is_only_c = any(chunk.is_input and not own.isdisjoint({*NAMES_IN_C, "restrict"}) for chunk, own in used.items())
    return Dialect(
        words=tuple(sorted(words)),
        files=tuple(dict.fromkeys(chunk.file for chunk in used)) if is_respelled_alone else (),
        is_c=is_only_c and not is_mixed and not any('extern "' in chunk.text for chunk in inputs),
        is_lax=is_lax,
        standard=tuple(sorted(filter(None, map(platform.standard_header, source.sources)))),
        taken=taken,
    )


def _is_taken(source: Preprocessed, name: str, entities: list[Entity]) -> bool:
    """A name is changed only if no symbol has it. The C library's functions get along with tags and overloads."""
    names = prelude_names()
    is_type = name in names["python_types"] or name in names["library_types"]
    if not (is_type or name in names["library_values"]) or not all(entity.is_input for entity in entities):
        return False
    if is_type and any(name in chunk.words for chunk in source.chunks if not chunk.is_input):
        return False  # It includes the other declaration, so the two agree.
    for syntax in (entity.syntax for entity in entities):
        is_local = "static" in syntax.head.specifiers or "constexpr" in syntax.head.specifiers
        if isinstance(syntax, AliasSyntax | EnumeratorSyntax) or (isinstance(syntax, VariableSyntax) and is_local):
            return True
        if isinstance(syntax, FunctionSyntax) and syntax.body and is_type:
            return True
        if isinstance(syntax, TagSyntax) and is_type:
            return True
    return False
