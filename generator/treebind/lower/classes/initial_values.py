"""What a field starts as in an object that was made with no arguments."""

import re

from treebind.analysis.hierarchy import functions_of
from treebind.base.patterns import regex
from treebind.lower.context import Context
from treebind.model.arithmetic import number_literal
from treebind.model.declarations import Expression, Record, Variable

_LITERAL = regex(r"(-?)(true|false|\d+|0x[\da-fA-F]+|\d*\.\d+f?|\d+\.f?)")


def initialiser_of(context: Context, field: Variable, owner: Record) -> Expression | None:
    """A literal in the default constructor's list overrules the field's own. Anything else there makes it unknown."""
    constructor = next((each for each in functions_of(owner, "constructor") if not each.parameters), None)
    body = context.model.body(constructor) if constructor and constructor.defined else None
    texts = ["".join((part.text or b"").decode(errors="replace").split()) for part in (body.tree.parts if body else ())]
    name = re.escape(field.simple_name)
    given = re.search(rf"[:,]{name}[({{]([^(){{}}]*)", texts[0]) if len(texts) > 1 else None
    if given is None:
        return field.initializer
    found = _LITERAL.fullmatch(given[1])
    if found is None or field.simple_name in texts[1]:
        return None
    sign, word = found.groups()
    value = word == "true" if word.isalpha() else number_literal(word).constant
    return Expression(found[0], found[0], -value if sign and isinstance(value, int | float) else value)
