"""Which of a launch's pointers are device memory, and what names say of their lengths where no body does.

A count is only taken if it can hardly be another array's.
"""

from collections.abc import Iterator

from treebind.contracts import facets as f
from treebind.contracts import vocabulary
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.device_memory import DeviceMemory
from treebind.contracts.scene import Scene, Source
from treebind.model.declarations import Function
from treebind.model.queries import INTEGERS, builtin_name, pointee
from treebind.model.types import is_const
from treebind.rules.rulebook import parameter_name


class Launches(Source):
    reads_pointers_only = True

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._known = Contract()
        self._memory = DeviceMemory(scene.model, scene.rules, scene.hierarchy, lambda _: self._known)

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        self._known = known
        arrays = self._memory.arrays(function)
        if "global" in function.cuda:
            evidence = Evidence(Strength.DECLARATION, "a kernel takes it")
        elif arrays and self.scene.rules.of(function).device:
            evidence = Evidence(Strength.RULE, "a rule says so")
        else:
            evidence = Evidence(Strength.NAME, "it stands beside a stream")
        for index in arrays:
            yield Claim(index, f.Memory.DEVICE, evidence)
            extent = value_of(known[index].extent)
            # Among several arrays, one that is indexed in some other way may be a table.
            is_open = extent is None or (extent == f.Many() and len(arrays) == 1)
            if is_open and (length := _named_count(function, index, arrays)) is not None:
                why = f"`{parameter_name(function, length)}` is named like its length"
                yield Claim(index, f.Items(f.ValueOf(length)), Evidence(Strength.NAME, why))


def _is_integer(function: Function, index: int) -> bool:
    return builtin_name(function.parameters[index].type) in INTEGERS


def _named_count(function: Function, index: int, arrays: list[int]) -> int | None:
    """What is written beside another array is often shorter, as a sum is."""
    names = [parameter_name(function, at) for at in range(len(function.parameters))]
    counts = [at for at, name in enumerate(names) if _is_integer(function, at) and vocabulary.is_size(name)]
    own = [
        at
        for at in counts
        if vocabulary.stem(names[at]) and vocabulary.stem(names[at]) == vocabulary.stem(names[index])
    ]
    if own:
        return own[0]
    element = pointee(function.parameters[index].type)
    if len(counts) != 1 or element is None or not vocabulary.stem(names[counts[0]]) <= {"item", "element", "value"}:
        return None
    return counts[0] if len(arrays) == 1 or (counts == [index + 1] and is_const(element)) else None
