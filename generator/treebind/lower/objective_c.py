"""Tells when a declaration was skipped because a header that is shared with Objective-C needs that language's types.

Read as C++, such a header shows them in two ways: as a `void*` that stands in for the real type, and as a name that
only a framework declares, which by that language's convention has a prefix of capitals (`NSString`).
"""

from collections.abc import Iterator

from treebind.base.patterns import regex
from treebind.lower.skip import Skip
from treebind.model.declarations import Declared, Function, Variable
from treebind.model.queries import alias_names, pointee, referent
from treebind.model.types import Named, Type, unaliased
from treebind.model.unit import Model

_SYMPTOMS = ("unknown-type", "raw-pointer", "likely-array")
_PREFIXED = regex(r"[A-Z]{3,}[a-z]\w*")


class ObjectiveC:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._lines: dict[str, tuple[range, ...]] = {}

    def explained(self, declaration: Declared, skip: Skip) -> Skip:
        """The same skip, or one that gives the deeper reason."""
        if skip.reason in _SYMPTOMS:
            for type_ in _types_of(declaration):
                if name := self._objective_name(type_, declaration):
                    advice = "wrap it in an Objective-C++ function whose signature has only C++ types"
                    return Skip("objective-c", f"it needs the Objective-C type `{name}`", advice=advice)
        return skip

    def _objective_name(self, type_: Type, user: Declared) -> str:
        inner = pointee(type_) or type_
        for name in (*alias_names(type_), *alias_names(inner)):
            found = self._model.find(name)
            if any(each.location.line in lines for each in found for lines in self._conditional_lines(each)):
                return name
        named = unaliased(inner)
        if isinstance(named, Named) and named.kind == "unknown" and _PREFIXED.fullmatch(named.name):
            return named.name if self._conditional_lines(user) else ""
        return ""

    def _conditional_lines(self, declaration: Declared) -> tuple[range, ...]:
        """The lines of its file that are in any branch of a test of `__OBJC__`."""
        file = declaration.location.file
        if file not in self._lines:
            self._lines[file] = self._model.lines_testing(file, "__OBJC__")
        return self._lines[file]


def _types_of(declaration: Declared) -> Iterator[Type]:
    if isinstance(declaration, Function):
        yield from map(referent, (declaration.result, *(parameter.type for parameter in declaration.parameters)))
    elif isinstance(declaration, Variable):
        yield referent(declaration.type)
