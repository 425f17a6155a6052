"""What the attributes of GCC and Clang state."""

from collections.abc import Iterator

from treebind.base.once import cached_property
from treebind.contracts import facets as f
from treebind.contracts.annotations import Attribute, attributes_in, extent_of, stated
from treebind.contracts.contract import Claim, Contract, Evidence, Strength
from treebind.contracts.lookup import free_functions, function_named
from treebind.contracts.notation import Notation, NotationError
from treebind.contracts.pointers import Indirection
from treebind.contracts.scene import Source
from treebind.model.declarations import Function, Record, Variable

_ACCESS = {"read_only": f.Direction.IN, "write_only": f.Direction.OUT, "read_write": f.Direction.BOTH}
_OF_POSITIONS: dict[str, f.Value] = {
    "nonnull": f.Null.FORBIDDEN,
    "null_terminated_string_arg": f.Terminated(),
    "ownership_takes": f.Fate("destroyed"),
    "ownership_holds": f.Fate("consumed"),
}
_OF_POINTERS: dict[str, f.Value] = {
    "Nullable": f.Null.ALLOWED,
    "Nonnull": f.Null.FORBIDDEN,
    "noescape": f.NOT_KEPT,
}
_LENGTHS = ("counted_by", "sized_by")


class Attributes(Source):
    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        pointers = self.scene.pointers(function)
        for attribute in attributes_in(function.attributes):
            for subject, value in self._of_function(function, attribute):
                if pointer := pointers.get(subject):
                    yield from stated(function, pointer, [value], attribute.text)
        for index, parameter in enumerate(function.parameters):
            for attribute in attributes_in(parameter.attributes):
                evidence = Evidence(Strength.DECLARATION, f"it is annotated `{attribute.text}`", function.location)
                for value in _of_parameter(function, pointers.get(index), attribute):
                    yield Claim(index, value, evidence)
        if pointers and (named := self._releases.get(function.name)):
            yield Claim(named[0], f.Fate("destroyed"), named[1])

    def of_field(self, field: Variable, record: Record) -> Iterator[Claim]:
        for attribute in attributes_in(field.attributes):
            evidence = Evidence(Strength.DECLARATION, f"it is annotated `{attribute.text}`", field.location)
            if attribute.name.startswith("counted_by") and attribute.arguments:
                yield Claim(f.RESULT, extent_of(Notation((), are_members=True), attribute.arguments[0]), evidence)
            elif attribute.name in _OF_POINTERS:
                yield Claim(f.RESULT, _OF_POINTERS[attribute.name], evidence)

    def _of_function(self, function: Function, attribute: Attribute) -> Iterator[tuple[f.Subject, f.Value]]:
        _, name, arguments = attribute
        first = 2 if function.kind != "function" and not function.static else 1  # `this` counts.
        positions = [int(each) - first for each in arguments if each.isdigit() and int(each) >= first]
        if name == "access" and positions and (direction := _ACCESS.get(arguments[0].strip("_"))):
            yield positions[0], direction
            if positions[1:] and positions[1] < len(function.parameters):
                yield positions[0], f.Items(f.ValueOf(positions[1]))
        elif name in _OF_POSITIONS:
            every = range(len(function.parameters)) if name == "nonnull" and not arguments else ()
            yield from ((index, _OF_POSITIONS[name]) for index in (*positions, *every))
        elif name == "malloc":
            yield f.RESULT, f.Owned(self._release(function, arguments[0]) if arguments else "")
        elif name == "ownership_returns":
            yield f.RESULT, f.Owned("free" if arguments[:1] == ("malloc",) else "")
        elif name in ("returns_nonnull", "Nonnull", "Nullable"):
            yield f.RESULT, f.Null.ALLOWED if name == "Nullable" else f.Null.FORBIDDEN
        elif name == "lifetimebound":
            yield f.RESULT, f.Borrowed((f.RECEIVER,))
        elif name.startswith(_LENGTHS) and arguments:
            result = self.scene.pointers(function).get(f.RESULT)
            yield f.RESULT, extent_of(Notation.of(function), arguments[0], result, in_bytes=name.startswith("sized"))

    def _release(self, function: Function, written: str) -> str:
        name = written.removeprefix("__builtin_").removeprefix("::").removeprefix("std::")
        return name if name == "free" else function_named(self.scene.model, name, function.scope)

    @cached_property
    def _releases(self) -> dict[str, tuple[int, Evidence]]:
        """The functions that some `malloc` attribute names, each with the parameter that it releases."""
        found = {}
        for function in free_functions(self.scene.model):
            for text, name, arguments in attributes_in(function.attributes):
                if name == "malloc" and arguments:
                    index = int(arguments[1]) - 1 if arguments[1:] and arguments[1].isdigit() else 0
                    why = f"`{function.simple_name}` is annotated `{text}`"
                    evidence = Evidence(Strength.DECLARATION, why, function.location)
                    found[self._release(function, arguments[0])] = index, evidence
        return {name: found[name] for name in found if "realloc" not in name}


def _of_parameter(function: Function, pointer: Indirection | None, attribute: Attribute) -> Iterator[f.Value]:
    _, name, arguments = attribute
    notation = Notation.of(function)
    if name == "lifetimebound":
        yield f.Kept(f.RECEIVER if function.kind == "constructor" else f.RESULT)
    elif name == "lifetime_capture_by" and arguments:
        try:
            yield f.Kept(notation.subject("self" if arguments[0] == "this" else arguments[0]))
        except NotationError:
            yield f.Kept(f.GLOBAL)
    elif pointer is None:
        return
    elif name in _OF_POINTERS or name == "nonnull":
        yield _OF_POINTERS.get(name, f.Null.FORBIDDEN)
    elif name.startswith(_LENGTHS) and arguments:
        yield extent_of(notation, arguments[0], pointer, in_bytes=name.startswith("sized"))
        yield from [f.Null.ALLOWED] * name.endswith("or_null")
    elif name == "ended_by" and (end := [i for i, p in enumerate(function.parameters) if (p.name,) == arguments]):
        yield f.UpTo(end[0])
