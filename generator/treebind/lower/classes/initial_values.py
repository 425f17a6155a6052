"""What a field starts as in an object that was made with no arguments."""

from msgspec import Struct
from tree_sitter import Node

from treebind.analysis.hierarchy import functions_of
from treebind.base.once import once_each
from treebind.base.patterns import regex
from treebind.model.arithmetic import number_literal
from treebind.model.declarations import Expression, Record, Variable
from treebind.model.unit import Model

_LITERAL = regex(r"(-?)(true|false|\d+|0x[\da-fA-F]+|\d*\.\d+f?|\d+\.f?)")


class _Constructor(Struct, frozen=True):
    given: dict[str, str]
    """The arguments of each name in its initialiser list."""
    statements: str = ""


class InitialValues:
    def __init__(self, model: Model) -> None:
        self._model = model

    def of(self, field: Variable, owner: Record) -> Expression | None:
        """A literal in the default constructor's list overrules the field's own. Anything else makes it unknown."""
        constructor = self._default_constructor(owner)
        if field.simple_name not in constructor.given:
            return field.initializer
        found = _LITERAL.fullmatch(constructor.given[field.simple_name])
        if found is None or field.simple_name in constructor.statements:
            return None
        sign, word = found.groups()
        value = word == "true" if word.isalpha() else number_literal(word).constant
        return Expression(found[0], found[0], -value if sign and isinstance(value, int | float) else value)

    @once_each
    def _default_constructor(self, owner: Record) -> _Constructor:
        constructor = next((each for each in functions_of(owner, "constructor") if not each.parameters), None)
        body = self._model.body(constructor) if constructor and constructor.defined else None
        parts = body.tree.parts if body else []
        if len(parts) < 2:
            return _Constructor({})
        listed = (each.named_children for each in parts[0].named_children if each.type == "field_initializer")
        return _Constructor({_text(each[0]): _text(each[-1])[1:-1] for each in listed}, _text(parts[1]))


def _text(node: Node) -> str:
    return "".join((node.text or b"").decode(errors="replace").split())
