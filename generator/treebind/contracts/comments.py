"""The parts of a function's documentation that are about each parameter, and about its result."""

from msgspec import Struct

from treebind.base.patterns import regex
from treebind.contracts.facets import RESULT, Subject
from treebind.model.declarations import Function

_ENTRY = regex(r"(?P<indent> *)(?:@(?P<gtk>\w+):|(?P<result>Returns?|Return value):|(?P<named>\w+(?:,\w+)*):)")
_SUMMARY_END = regex(r"\.\s|(?<!:)\n\s*\n")


class Comment(Struct, frozen=True):
    entries: dict[Subject, str]
    rest: str


def comment_of(function: Function) -> Comment:
    """Reads Doxygen's sections as the model lays them out, and GTK-Doc's `@name:` lines."""
    subjects = {parameter.name: index for index, parameter in enumerate(function.parameters)}
    entries: dict[Subject, str] = {}
    current: list[Subject] = []
    rest = []
    for line in function.doc.text.split("\n"):
        text, found = line, _ENTRY.match(line)
        named = (found["gtk"] or found["named"] or "").split(",") if found else []
        if found and (found["result"] or any(name in subjects for name in named)):
            current = [RESULT] if found["result"] else [subjects[name] for name in named if name in subjects]
            text = line[found.end() :]
        elif not line.strip() or (found and (found["gtk"] or not found["indent"])):
            current = []
        for subject in current:
            entries[subject] = f"{entries.get(subject, '')} {text.strip()}".strip()
        rest += [] if current else [line]
    return Comment(entries, "\n".join(rest))


def summary_of(function: Function) -> str:
    """The first sentence of its documentation, on one line."""
    return (
        " ".join(_SUMMARY_END.split(comment_of(function).rest.strip(), maxsplit=1)[0].split())
        if function.doc.text
        else ""
    )
