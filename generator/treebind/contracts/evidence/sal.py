"""What the annotations of Microsoft's source annotation language state, such as `_Out_writes_opt_(n)`."""

from collections.abc import Iterator

from treebind.contracts import facets as f
from treebind.contracts.annotations import Attribute, attributes_in, extent_of, stated
from treebind.contracts.contract import Claim, Contract, Evidence, Strength
from treebind.contracts.notation import Notation
from treebind.contracts.pointers import Indirection
from treebind.contracts.scene import Source
from treebind.model.declarations import Function, Record, Variable

_DIRECTIONS = {
    "In": f.Direction.IN,
    "Inout": f.Direction.BOTH,
    **dict.fromkeys(("Out", "Outptr", "Outref", "COM"), f.Direction.OUT),
}


class Sal(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        for subject, pointer in self.scene.pointers(function).items():
            texts = function.attributes if subject == f.RESULT else function.parameters[subject].attributes
            for attribute in attributes_in(texts):
                yield from stated(function, pointer, _values(function, pointer, attribute), attribute.text)

    def of_field(self, field: Variable, record: Record) -> Iterator[Claim]:
        for text, name, arguments in attributes_in(field.attributes):
            if name.startswith("Field_size") and "bytes" not in name and arguments:
                extent = extent_of(Notation((), are_members=True), arguments[0])
                yield Claim(
                    f.RESULT, extent, Evidence(Strength.DECLARATION, f"it is annotated `{text}`", field.location)
                )


def _values(function: Function, pointer: Indirection, attribute: Attribute) -> Iterator[f.Value]:
    kind, *parts = attribute.name.split("_")
    if kind == "Frees" or (kind == "Post" and "invalid" in parts):
        yield f.Fate("destroyed")
    elif kind not in _DIRECTIONS and kind != "Ret":
        return
    if {"opt", "maybenull"}.intersection(parts) and "result" not in parts[: 1 + ("opt" not in parts) * len(parts)]:
        yield f.Null.ALLOWED
    elif kind in _DIRECTIONS:
        yield f.Null.FORBIDDEN
    if kind in _DIRECTIONS:
        yield _DIRECTIONS[kind]
    extent: f.Extent | None = f.Terminated() if "z" in parts else None
    if attribute.arguments and "range" not in parts:
        in_bytes = "bytes" in parts or "bytebuffer" in parts
        extent = extent_of(Notation.of(function), attribute.arguments[0], pointer, in_bytes=in_bytes)
    if kind in ("Outptr", "Outref", "COM"):
        yield f.One()
        yield from [f.Stored(extent)] if extent else ()
    elif extent:
        yield extent
    elif (
        kind in _DIRECTIONS
        and pointer.kind not in ("character", "void", "function")
        and not pointer.has_declared_length
    ):
        yield f.One()
