"""What goes with a function pointer: its user data, the function that destroys that, and how long it is called.

Also the extents that are plain to see in a callback's own parameters, which often have no names.
"""

from collections.abc import Iterator

from treebind.base.words import words
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.callbacks import (
    CALLBACK,
    could_be_user_data,
    is_text_unit,
    is_untyped,
    typedef_of,
    user_data_of,
)
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.keepers import keeper_of, record_in
from treebind.contracts.pointers import Indirection, is_byte
from treebind.contracts.scene import Scene, Source
from treebind.model.declarations import Function, Variable
from treebind.model.queries import INTEGERS, alias_names, builtin_name, function_in, identity, pointee
from treebind.model.types import is_const

Reading = tuple[f.Subject, f.Value, str]


class Closures(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        pointers = {at: each for at, each in self.scene.pointers(function).items() if at != f.RESULT}
        readings = list(_given_to_callback(function, pointers)) if CALLBACK in function.attributes else []
        if any(each.kind == "function" for each in pointers.values()):
            readings += _Installation(self.scene, function, known, pointers).readings()
        else:
            readings += self._beside_table(function, pointers)
        return (Claim(subject, value, Evidence(Strength.NAME, why)) for subject, value, why in readings)

    def _beside_table(self, function: Function, pointers: dict[int, Indirection]) -> Iterator[Reading]:
        """User data may follow a struct of callbacks."""
        for index, pointer in pointers.items():
            if index and pointer.kind == "void" and not pointer.is_const and names.has_word(pointer.name, "user_data"):
                record = record_in(self.scene, function.parameters[index - 1].type)
                fields = (member for member in record.members if isinstance(member, Variable)) if record else ()
                types = filter(None, (function_in(field.type) for field in fields))
                if any(user_data_of(each, is_expected=True) is not None for each in types):
                    yield index - 1, f.Closure(index), f"`{pointer.name}` seems to be the user data of its callbacks"
                    yield from _hidden(index)


def _hidden(data: int) -> Iterator[Reading]:
    return ((data, value, "it is user data") for value in (f.One(), f.Direction.IN, f.NOT_KEPT, f.STAYS))


class _Installation:
    """A function that takes function pointers."""

    def __init__(self, scene: Scene, function: Function, known: Contract, pointers: dict[int, Indirection]) -> None:
        self._scene, self._function, self._known, self._pointers = scene, function, known, pointers
        self._parameters = function.parameters
        functions = [at for at, each in pointers.items() if each.kind == "function"]
        self._destroyers = [at for at in functions if self._is_destroyer(at, functions)]
        self._callbacks = [at for at in functions if at not in self._destroyers]

    def readings(self) -> Iterator[Reading]:
        shared = {index: self._user_data(index) for index in self._callbacks}
        destroyers = {data: self._destroyer_of(data) for data in shared.values() if data is not None}
        for index, data in shared.items():
            destroy = None if data is None else destroyers[data]
            if data is not None:
                yield index, f.Closure(data, destroy), f"`{self._pointers[data].name}` seems to be its user data"
            yield index, *self._life(destroy, {*shared, *destroyers})
            if self._is_needed(index):
                yield index, f.Null.FORBIDDEN, "the function is named like one that must call it"
        for index in self._destroyers:
            if index not in destroyers.values():
                yield from self._disposal(index)
        for data in destroyers:
            yield from _hidden(data)

    def _named(self, index: int, *kinds: str) -> bool:
        typedef = typedef_of(self._parameters[index].type).rpartition("::")[2]
        return names.has_word(self._parameters[index].name, *kinds) or names.has_word(typedef, *kinds)

    def _is_destroyer(self, index: int, functions: list[int]) -> bool:
        type_ = function_in(self._parameters[index].type)
        if not type_ or builtin_name(type_.result) != "void" or [*map(is_untyped, type_.parameters)] != [True]:
            return False
        if self._parameters[index].name or typedef_of(self._parameters[index].type):
            # An allocator's `free` releases what its `alloc` gave.
            results = (function_in(self._parameters[at].type) for at in functions)
            allocates = any(each and pointee(each.result) and is_untyped(each.result) for each in results)
            return self._named(index, "destroyers") and not allocates
        if len(functions) > 1:
            return index == functions[-1]
        return not any(could_be_user_data(self._parameters, at) for at in self._pointers)

    def _is_open(self, index: int) -> bool:
        extent = self._known[index].extent
        is_single = extent is None or isinstance(extent.value, f.One | f.Many)
        return is_single and could_be_user_data(self._parameters, index)

    def _user_data(self, callback: int) -> int | None:
        """The nearest that could be, of those after it if it is not one of several that follow their data."""
        if closure := value_of(self._known[callback].closure):
            return closure.data
        type_ = function_in(self._parameters[callback].type)
        takes_any = type_ is not None and user_data_of(type_, is_expected=True) is not None
        found = [at for at in self._pointers if self._is_open(at) and self._seems_user_data(at, takes_any=takes_any)]
        is_data_first = len(found) > 1 and found[0] < self._callbacks[0] and found[-1] < self._callbacks[-1]
        return min(found, key=lambda at: ((at < callback) != is_data_first, abs(at - callback)), default=None)

    def _seems_user_data(self, index: int, *, takes_any: bool) -> bool:
        """`takes_any` if the callback has a place for it. A library's own handle may be a `void*` too."""
        parameter = self._parameters[index]
        is_named, is_hinted = (names.has_word(parameter.name, kind) for kind in ("user_data", "maybe_user_data"))
        is_beside = any(abs(index - other) == 1 for other in self._callbacks)
        is_aliased = any(alias_names(parameter.type))
        if index == 0:
            return takes_any and (is_named or is_hinted) and not is_aliased
        if is_beside and not takes_any and self._is_named_after_callback(index):
            return True
        return is_named or (is_hinted and (takes_any or is_beside)) or (takes_any and is_beside and not is_aliased)

    def _is_named_after_callback(self, index: int) -> bool:
        """As in `(void* error_ptr, handler error_fn)`, where the handler gets it through a function of the library."""
        *subject, last = words(self._parameters[index].name) or ("",)
        beside = (words(self._parameters[at].name) for at in self._callbacks if abs(at - index) == 1)
        return last in ("ptr", "pointer") and bool(subject) and any([*each[:-1]] == subject for each in beside)

    def _destroyer_of(self, data: int) -> int | None:
        for facets in self._known.subjects.values():
            if facets.closure and facets.closure.value.data == data and facets.closure.value.destroy is not None:
                return facets.closure.value.destroy
        others = [at for at in self._pointers if at > data and could_be_user_data(self._parameters, at)]
        return next((at for at in self._destroyers if data < at < min(others, default=at + 1)), None)

    def _has_verb(self, *kinds: str) -> bool:
        return names.has_word(self._function.simple_name, *kinds)

    def _life(self, destroy: int | None, own: set[int]) -> tuple[f.Kept, str]:
        function, keeper = self._function, keeper_of(self._scene, self._function)
        if destroy is not None:
            return f.NOT_KEPT, f"it lasts until `{self._pointers[destroy].name}` is called"
        if function.kind == "constructor":
            return f.Kept(f.RECEIVER), "it is given to a constructor"
        is_installed = self._has_verb("setting", "adding", "also_storing", "making", "deferring")
        if self._has_verb("calling_back", "needing_callback") and not is_installed:
            return f.NOT_KEPT, "the function is named like one that calls it at once"
        if self._has_verb("forgetting") and not is_installed:
            return f.NOT_KEPT, "the function is named like one that only looks for it"
        if function.const and not is_installed:
            return f.NOT_KEPT, "a constant method has nowhere to keep it"
        if keeper >= 0 and self._pointers[keeper].is_const:
            keeper = f.GLOBAL
        result = self._scene.pointers(function).get(f.RESULT)
        if keeper == f.GLOBAL and result and result.is_instance and self._has_verb("making"):
            return f.Kept(f.RESULT), "what the function makes may keep it"
        # Any other argument could say which of several callbacks is set.
        is_only = self._has_verb("setting") and {*own, keeper} >= set(range(len(self._parameters)))
        return f.Kept(keeper, until_replaced=is_only), "it may be called later"

    def _is_needed(self, index: int) -> bool:
        is_at_once = self._has_verb("needing_callback") and not self._has_verb("setting", "making")
        return len(self._callbacks) == 1 and is_at_once and self._parameters[index].default is None

    def _disposal(self, index: int) -> Iterator[Reading]:
        """A destroyer with no callback is called when the callee is done with constant data that it was given."""
        before = [each for at, each in self._pointers.items() if at < index and each.is_scalar and each.is_const]
        if not before or not is_byte(before[-1].target) or self._callbacks:
            yield index, f.Kept(keeper_of(self._scene, self._function)), "it is called later"
            return
        data, length = before[-1].subject, before[-1].subject + 1
        user = next((at for at in self._pointers if abs(at - index) == 1 and self._is_open(at)), None)
        why = f"it is named or placed like a destructor of `{before[-1].name}`"
        yield index, f.Closure(user, disposes=data), why
        yield index, f.NOT_KEPT, "it lasts until it is called"
        if builtin_name(self._parameters[length].type) in INTEGERS and not self._parameters[length].name:
            yield data, f.Items(f.ValueOf(length)), "an integer stands between it and its destructor"
        if user is not None:
            yield from _hidden(user)


def _given_to_callback(function: Function, pointers: dict[int, Indirection]) -> Iterator[Reading]:
    parameters = function.parameters
    integers = {at for at, each in enumerate(parameters) if builtin_name(each.type) in INTEGERS}
    unnamed = {at for at in integers if not parameters[at].name}
    sizes = {at for at in integers if names.is_size(parameters[at].name)}
    counts = {at for at in sizes if names.is_count(parameters[at].name)}
    first_bytes = min((at for at, each in pointers.items() if each.kind == "void"), default=0)
    side = 1 if first_bytes + 1 in unnamed and first_bytes - 1 not in unnamed else -1
    # In `(unsigned m, double* result, unsigned n, const double* x, double* gradient)` each length comes first.
    measures = {at for at in integers if at in sizes or names.has_word(parameters[at].name, "dimensions")}
    led = {at + 1 for at in measures if at + 1 in pointers and pointers[at + 1].kind == "number"}
    is_led = 1 in led and len(led) > 1
    for index, pointer in pointers.items():
        first = index
        while (other := pointers.get(first - 1)) and identity(other.type) == identity(pointer.type):
            first -= 1
        inner = pointer.inner
        if is_led and index in led:
            yield index, f.Items(f.ValueOf(index - 1)), "each length precedes its array"
        elif inner is not None and builtin_name(inner) != "void" and first - 1 in unnamed | counts:
            yield index, f.Items(f.ValueOf(first - 1)), "a count precedes it"
            yield index, f.Direction.IN, "a count precedes it"
        elif inner is not None and is_text_unit(inner) and index + 1 not in sizes and names.is_plural(pointer.name):
            if is_const(inner):
                yield index, f.Terminated(), "it is named like a list, and has no length"
        elif pointer.kind == "void" and pointer.is_const and index + side in unnamed:
            yield index, f.Items(f.ValueOf(index + side)), "an integer stands beside it"
        elif is_byte(pointer.target) and {index + 1, index + 2} <= sizes and {index + 1, index + 2} & counts:
            product = f.Arithmetic(f.ValueOf(index + 1), "*", f.ValueOf(index + 2))
            yield index, f.Items(product), "a size and a count follow it"
        elif (
            pointer.is_const
            and not pointer.is_text
            and is_text_unit(pointer.target)
            and index + 1 not in sizes | unnamed
        ):
            yield index, f.Terminated(), "its type is named like a character"
