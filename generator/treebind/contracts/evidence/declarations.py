"""What the language itself states, and Doxygen's direction tags."""

from collections.abc import Iterator

from treebind.contracts import facets as f
from treebind.contracts.contract import Claim, Contract, Evidence, Strength
from treebind.contracts.scene import Source
from treebind.model.declarations import Function
from treebind.model.types import Array, unaliased

_TAGS = {"in": f.Direction.IN, "out": f.Direction.OUT, "inout": f.Direction.BOTH}


class Declarations(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        def stated(subject: f.Subject, value: f.Value, why: str) -> Claim:
            return Claim(subject, value, Evidence(Strength.DECLARATION, why, function.location))

        tags = dict(function.doc.directions)
        for index, pointer in self.scene.pointers(function).items():
            if index == f.RESULT:
                continue
            declared, default = unaliased(pointer.type), function.parameters[index].default
            if isinstance(declared, Array):
                extent = f.Many() if declared.length is None else f.Items(declared.length)
                if pointer.kind != "handle" and not (pointer.is_text and declared.length is None):
                    yield stated(index, extent, f"it is declared with `[{declared.length or ''}]`")
            if default and not pointer.is_reference and (default.null or default.text in ("0", "0L", "{}", "{ }")):
                yield stated(index, f.Null.ALLOWED, "its default is null")
            if tag := tags.get(pointer.name):
                yield stated(index, _TAGS[tag], f"it is tagged `[{tag.replace('inout', 'in,out')}]`")
