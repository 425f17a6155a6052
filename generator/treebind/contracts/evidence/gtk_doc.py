"""What GTK-Doc's annotations state, as in `@items: (array length=count) (nullable): the items`."""

import re
from collections.abc import Iterator

from treebind.base.patterns import regex
from treebind.contracts import facets as f
from treebind.contracts.annotations import extent_of, stated
from treebind.contracts.comments import comment_of
from treebind.contracts.contract import Claim, Contract
from treebind.contracts.notation import Notation
from treebind.contracts.pointers import Indirection
from treebind.contracts.scene import Source
from treebind.model.declarations import Function

_ANNOTATIONS = regex(r"((?:\s*\([a-z][^()]*\))+)\s*:")
_DIRECTIONS = {"in": f.Direction.IN, "out": f.Direction.OUT, "inout": f.Direction.BOTH}


class GtkDoc(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        if "):" not in function.doc.text:
            return
        entries = comment_of(function).entries
        for subject, pointer in self.scene.pointers(function).items():
            if found := _ANNOTATIONS.match(entries.get(subject, "")):
                texts = re.findall(r"\(([^()]*)\)", found[1])
                is_output = subject == f.RESULT or any(text.split()[0] in ("out", "inout") for text in texts)
                for text in texts:
                    yield from stated(function, pointer, _values(function, pointer, text, is_output), f"({text})")
                is_plain = not any(text.startswith("array") for text in texts) and pointer.kind in ("number", "pointer")
                if is_plain and is_output and subject != f.RESULT and "caller-allocates" not in found[1]:
                    yield from stated(function, pointer, [f.One()], found[1].strip())


def _values(function: Function, pointer: Indirection, text: str, is_output: bool) -> Iterator[f.Value]:
    name, *options = text.split()
    is_stored = is_output and pointer.subject != f.RESULT and pointer.kind == "pointer"
    positions = {parameter.name: index for index, parameter in enumerate(function.parameters)}
    if name in _DIRECTIONS:
        yield _DIRECTIONS[name]
    elif name in ("optional", "allow-none") or (name == "nullable" and not is_stored):
        yield f.Null.ALLOWED
    elif text == "not nullable" and not is_stored:
        yield f.Null.FORBIDDEN
    elif name == "array":
        values = {key: value for key, _, value in (option.partition("=") for option in options)}
        length = values.get("length") or values.get("fixed-size")
        is_terminated = values.get("zero-terminated", "0") != "0"
        extent = extent_of(Notation.of(function), length) if length else f.Terminated() if is_terminated else f.Many()
        yield from (f.Stored(extent), f.One()) if is_stored else (extent,)
    elif name == "transfer" and is_output:
        yield f.Owned() if options == ["full"] else f.Borrowed()
    elif text == "transfer full":
        yield f.Fate("consumed")
    elif name == "scope":
        yield from {"call": [f.NOT_KEPT], "async": [f.Kept(f.GLOBAL)], "forever": [f.Kept(f.GLOBAL)]}.get(
            "".join(options), ()
        )
    elif name == "closure" and pointer.kind == "function" and "".join(options) in positions:
        following = positions["".join(options)] + 1
        destroys = [index for index in (following,) if "notified" in function.doc.text and index < len(positions)]
        yield f.Closure(following - 1, *destroys)
