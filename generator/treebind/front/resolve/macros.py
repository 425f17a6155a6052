"""The inputs' macros as declarations: constants, functions, and the function-like ones that are neither."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from treebind.front.parse.tokens import MAX_NESTING, TooDeepError, is_name, join, tokenize
from treebind.front.resolve.scopes import END
from treebind.model.declarations import Declaration, Function, FunctionMacro, Macro, PointerMacro
from treebind.model.queries import function_in

if TYPE_CHECKING:
    from treebind.front.resolve.docs import Comments
    from treebind.front.resolve.resolver import Resolver

_MAX_TOKENS = 4 * MAX_NESTING
_STARTS_NO_VALUE = frozenset({"{", "__attribute__", "__declspec"})
"""Looking an attribute up as a name would have system headers parsed."""


def constant_macros(resolver: Resolver, comments: Comments) -> Iterator[Macro]:
    for name, expansion, location, end_line in resolver.source.macro_constants():
        words = tokenize(expansion)
        if (
            ";" in words
            or (words and words[0] in _STARTS_NO_VALUE)
            or (len(words) > 1 and all(map(is_name, words[:2])))
        ):
            continue
        value = resolver.values.evaluate(words, resolver.loader.root, END, search=False)
        if value.constant is not None:
            doc = comments.of_macro(location, end_line)
            yield Macro(name=name, scope="", location=location, doc=doc, value=value.constant)
        elif value.type and function_in(value.type) and [word for word in words if word != ")"][-1][0].isdigit():
            doc = comments.of_macro(location, end_line)
            yield PointerMacro(name=name, scope="", location=location, doc=doc, value=join(words), type=value.type)


def function_macros(
    resolver: Resolver, comments: Comments, declarations: Sequence[Declaration]
) -> Iterator[Function | FunctionMacro]:
    if not (definitions := resolver.source.function_macros()):
        return
    from treebind.front.resolve.function_macros import PLACEHOLDER, MacroReader, NoFunctionError, structs_by_field

    structs = structs_by_field(declarations)
    for name, parameters, text, location, end_line in definitions:
        doc = comments.of_macro(location, end_line)
        try:
            if not all(parameter.isidentifier() for parameter in parameters):
                raise NoFunctionError("it takes any number of arguments")
            use = f"{name}({', '.join(f'{PLACEHOLDER}{index}' for index in range(len(parameters)))})"
            words = tokenize(resolver.source.expansion_of(use, location))
            if len(words) > _MAX_TOKENS:
                raise TooDeepError
            result, typed, body = MacroReader(resolver, structs, name, parameters, words).read()
        except (NoFunctionError, TooDeepError) as error:
            why = str(error) or "its expansion is too long"
            yield FunctionMacro(name=name, scope="", location=location, doc=doc, value=text, why=why)
        else:
            yield Function(
                name=name,
                scope="",
                location=location,
                doc=doc,
                kind="function",
                result=result,
                parameters=typed,
                defined=True,
                macro=body,
            )
