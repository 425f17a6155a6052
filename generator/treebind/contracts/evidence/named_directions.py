"""Whether the callee reads what it may write, judged from names and from where a parameter stands."""

from collections.abc import Iterator

from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.pointers import Indirection, is_byte
from treebind.contracts.scene import Source
from treebind.model.declarations import Function
from treebind.model.types import Pointer, Reference, is_const, unaliased


class NamedDirections(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        for index, pointer in self.scene.pointers(function).items():
            is_single = value_of(known[index].extent) in (None, f.One())
            is_open = index != f.RESULT and is_single and not known[index].direction and not pointer.is_const
            if is_open and (reading := _direction(function, known, pointer)):
                yield Claim(index, reading[0], Evidence(Strength.NAME, reading[1]))
            elif index != f.RESULT and not is_single and not known[index].direction and _is_source(function, pointer):
                yield Claim(index, f.Direction.IN, Evidence(Strength.NAME, "it or its function is named like an input"))
            elif index != f.RESULT and not known[index].direction and _is_filled_block(pointer):
                yield Claim(index, f.Direction.OUT, Evidence(Strength.NAME, "its name suggests it"))


def _is_filled_block(pointer: Indirection) -> bool:
    """`uint8_t out[32]`."""
    is_block = pointer.has_declared_length and pointer.kind == "number" and is_byte(pointer.target)
    is_output = names.has_word(pointer.name, "outputs") and "in" not in names.stem(pointer.name)
    return is_block and is_output and not pointer.is_const


def _is_source(function: Function, pointer: Indirection) -> bool:
    """Older C has no `const` on the bytes that it reads."""
    sides = names.stem(pointer.name) & {"in", "out"}
    is_sent = function.simple_name.lower().endswith(tuple(names.listed("sending")))
    return is_byte(pointer.target) and not pointer.is_const and (sides == {"in"} or (is_sent and not sides))


def _direction(function: Function, known: Contract, pointer: Indirection) -> tuple[f.Direction, str] | None:
    if pointer.kind == "string":
        later = (unaliased(parameter.type) for parameter in function.parameters[pointer.subject + 1 :])
        if any(not isinstance(each, Pointer | Reference) or is_const(each.target) for each in later):
            return f.Direction.BOTH, "inputs follow it"
        return f.Direction.OUT, "no input follows it"
    if pointer.kind not in ("number", "character"):
        return None
    if measured := known.measured_by(pointer.subject):
        is_given = all(each == f.RESULT or known[each].stored for each in measured)
        return (f.Direction.OUT, "it measures what is given back") if is_given else None
    if names.has_word(pointer.name, "in_and_out") or {"in", "out"} <= names.stem(pointer.name):
        return f.Direction.BOTH, "its name suggests it"
    if names.has_word(pointer.name, "outputs"):
        return f.Direction.OUT, "its name suggests it"
    if names.has_verb(function.simple_name, function.kind != "function", "getters"):
        return f.Direction.OUT, "the function is named like a getter"
    return None
