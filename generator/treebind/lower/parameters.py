"""Decides what each parameter is. For a pointer or reference, the first of these that fits decides:

1. a rule, or a Doxygen direction tag (which leaves open whether it is an array);
2. a pointer to an incomplete type is a handle;
3. a buffer in a function that takes ownership is skipped;
4. a pointer followed by its length, or a `begin`, `end` pair of text, is one argument;
5. a likely array is a checked sequence if its length is known, and otherwise skipped;
6. a scalar pointer that may be retained is skipped;
7. a container, a leading string, or a scalar that the body reads is taken and returned;
8. any other mutable scalar, string or pointer is an output;
9. a class is the object itself.
"""

import json
from dataclasses import replace
from fnmatch import fnmatchcase

from treebind.lower import arguments, arrays, hints
from treebind.lower.conversion import Conversion
from treebind.lower.converting import function_pointer, is_incomplete
from treebind.lower.cpp_types import CHARACTERS, INTEGERS, builtin_name, class_in, identity, pointee, referent
from treebind.lower.naming import words
from treebind.lower.rulebook import parameter_name
from treebind.lower.skip import Skip
from treebind.lower.steps import Call, Step
from treebind.model.declarations import Variable
from treebind.model.types import Array, FunctionType, Pointer, Reference, Type, is_const, unaliased, unqualified


def plan_parameters(call: Call, receiver: int | None = None) -> list[Step]:
    """A step for every parameter, in order. `receiver` is the one that Python passes as `self`."""
    planner = _Planner(call)
    steps = planner.ruled_arrays() or planner.parallel_arrays()
    for index, parameter in enumerate(call.function.parameters):
        if index == receiver:
            steps.append(Step(kind="receiver", index=index, arguments={index: "self"}))
        elif not any(index in step.arguments for step in steps):
            try:
                steps.append(planner.plan(index))
            except Skip as skip:
                if parameter.default is None or skip.reason == "bad-rule":
                    raise
                guess = f"`{call.names[index]}` always has its default, since {skip.detail}"
                steps.append(Step(kind="hidden", index=index, arguments={}, guesses=(guess,)))
    return sorted(steps, key=lambda step: step.index)


class _Planner:
    def __init__(self, call: Call) -> None:
        self._call, self._context, self._rule = call, call.context, call.rule
        self._function, self._parameters = call.function, call.function.parameters
        self._written = [parameter_name(call.function, index) for index in range(len(self._parameters))]
        self._lengths: set[int] = set()

    def ruled_arrays(self) -> list[Step]:
        steps: list[Step] = []
        sizes: dict[int, str] = {}
        asked: set[int] = set()
        for index, name in enumerate(self._written):
            length = next((v for pattern, v in (self._rule.array or {}).items() if fnmatchcase(name, pattern)), None)
            if isinstance(length, int):
                steps.append(self._known_length(index, length))
            elif length is not None and length in self._written:
                at = self._written.index(length)
                is_output = self._direction(index) == "out" and self._call.listed(self._rule.output, index)
                if at in sizes and is_output:
                    steps.append(arrays.filled(self._call, index, None, sizes[at], beside=at if at in asked else None))
                    continue
                if at in sizes:
                    steps.append(arrays.of_size(self._call, index, sizes[at]))
                    continue
                asked |= {at} if is_output else set()
                steps.append(
                    arrays.filled(self._call, index, at) if is_output else arrays.with_length(self._call, index, at)
                )
                sizes[at] = f"{self._call.variables[index]}_room" if is_output else steps[-1].arguments[at].lstrip("&")
        self._lengths |= sizes.keys()
        return steps

    def parallel_arrays(self) -> list[Step]:
        """Two buffers and then their two lengths, as in `(src, dst, srcSize, dstCapacity)`."""
        for first in range(len(self._parameters) - 3):
            items = [pointee(parameter.type) for parameter in self._parameters[first : first + 2]]
            pairs = [(first, first + 2), (first + 1, first + 3)]
            stems = [(hints.stem(self._written[index]), hints.stem(self._written[size])) for index, size in pairs]
            is_parallel = all(item and builtin_name(item) for item in items) and all(
                self._is_length(at) for _, at in pairs
            )
            if (
                is_parallel
                and any(own and own == of for own, of in stems)
                and not any(self._is_directed(at) for at, _ in pairs)
            ):
                self._refuse_if_adopted(first)
                return [self._with_length(index, size) for index, size in pairs]
        return []

    def _with_length(self, index: int, size: int) -> Step:
        self._lengths.add(size)
        guess = f"`{self._written[index]}` is an array whose length is `{self._written[size]}`"
        return replace(arrays.with_length(self._call, index, size), guesses=(guess,))

    def plan(self, index: int) -> Step:
        declared = self._parameters[index].type
        fixed = next(
            (v for pattern, v in (self._rule.fixed or {}).items() if fnmatchcase(self._written[index], pattern)), None
        )
        if fixed is not None:
            return Step(
                kind="hidden", index=index, arguments={index: f"tb::as<{self._context.types.spell(declared)}>({fixed})"}
            )
        plain = unaliased(declared)
        if isinstance(plain, FunctionType) or isinstance(
            unaliased(pointee(declared) or referent(declared)), FunctionType
        ):
            if not self._is_ruled(index, declared):
                raise self._unless_address(index, function_pointer(declared))
            return self._value(index, declared)
        if isinstance(plain, Reference):
            if isinstance(unaliased(plain.target), Array):
                return self._pointer(index, plain.target)
            if not plain.rvalue and not is_const(plain.target):
                return self._mutable(index, plain.target)
            if not isinstance(unaliased(plain.target), Pointer):
                return self._value(index, plain.target)
            declared = plain.target
        if pointee(declared) is None or self._is_ruled(index, declared):
            return self._value(index, declared)
        return self._pointer(index, declared)

    def _is_ruled(self, index: int, pointer: Type) -> bool:
        """Whether a rule says what the pointer itself is. For an output, `address` speaks of what is stored."""
        rule, target = self._context.rules.of_type(pointer), pointee(pointer)
        stores_pointer = target is not None and isinstance(unaliased(target), Pointer) and not is_const(target)
        is_output = stores_pointer and self._direction(index) != "in" and not hints.is_array(self._written[index])
        is_output = is_output or (self._direction(index) in ("out", "inout") and stores_pointer)
        return bool(rule.caster or rule.address is True) or (
            self._call.listed(self._rule.address, index) and not is_output
        )

    def _value(self, index: int, type_: Type) -> Step:
        if is_incomplete(self._context, type_) and isinstance(unaliased(self._parameters[index].type), Reference):
            type_ = Pointer(type_)
        conversion = arguments.conversion_for(self._call, index, type_)
        if conversion.category == "handle":
            return arguments.by_handle(self._call, index, conversion)
        if conversion.category in ("object", "pointer"):
            if conversion.category == "pointer" and isinstance(unaliased(self._parameters[index].type), Reference):
                raise Skip("unsupported-type", f"`{self._call.names[index]}` is a reference to a pointer")
            return arguments.by_object(self._call, index, conversion)
        return arguments.by_value(self._call, index, conversion)

    def _direction(self, index: int) -> str:
        for direction, names in (("in", self._rule.input), ("inout", self._rule.inout), ("out", self._rule.output)):
            if self._call.listed(names, index):
                return direction
        return dict(self._function.doc.directions).get(self._written[index], "")

    def _is_directed(self, index: int) -> bool:
        """Whether a rule gives a direction, which unlike a tag also says that there is one item."""
        return any(self._call.listed(names, index) for names in (self._rule.input, self._rule.inout, self._rule.output))

    def _pointer(self, index: int, declared: Type) -> Step:
        plain, name, target = unaliased(declared), self._written[index], pointee(declared)
        assert target is not None
        is_text = builtin_name(target) in CHARACTERS and is_const(target)
        if isinstance(plain, Pointer) and is_incomplete(self._context, target):
            return self._value(index, declared)
        if isinstance(plain, Array) and plain.length is not None:
            return self._known_length(index, plain.length)
        if not self._is_directed(index):
            if self._is_followed_by_length(index, target):
                self._refuse_if_adopted(index)
                return self._with_length(index, index + 1)
            following = self._parameters[index + 1] if index + 1 < len(self._parameters) else None
            if following and hints.is_range(name, following.name) and identity(following.type) == identity(declared):
                if not builtin_name(target):
                    raise self._likely_array(index, target, f"it and `{following.name}` may be the ends of one")
                self._refuse_if_adopted(index)
                return replace(
                    arrays.with_end(self._call, index), guesses=(f"`{name}` and `{following.name}` are one range",)
                )
            if not is_text and (why := self._why_an_array(index, plain, target)):
                raise self._likely_array(index, target, why)
        if is_text:
            return self._value(index, Pointer(target))
        return self._read_only(index, target) if is_const(target) else self._mutable(index, target)

    def _known_length(self, index: int, length: int) -> Step:
        if self._direction(index) == "out":
            return arrays.filled(self._call, index, None, length)
        return arrays.of_known_length(self._call, index, length)

    def _refuse_if_adopted(self, index: int) -> None:
        if hints.takes_ownership(self._function.simple_name):
            detail = (
                f"the function's name says that it takes over `{self._written[index]}`, which Python's memory cannot be"
            )
            raise Skip("adopts-buffer", detail, f"address = {json.dumps([self._written[index]])}")

    def _is_length(self, index: int) -> bool:
        if index >= len(self._parameters):
            return False
        parameter = self._parameters[index]
        number = builtin_name(parameter.type)
        return number in INTEGERS and (hints.is_size(parameter.name) if parameter.name else number == "size_t")

    def _is_followed_by_length(self, index: int, target: Type) -> bool:
        if not self._is_length(index + 1) or isinstance(unaliased(target), Pointer | Array):
            return False
        name, size = self._written[index], self._written[index + 1]
        if hints.is_opposite(name, size):
            raise self._likely_array(index, target, f"`{size}` seems to measure something else")
        if builtin_name(target) == "void" and self._is_length(index + 2) and hints.is_count(self._written[index + 2]):
            raise self._likely_array(
                index, target, f"its size is a product of `{size}` and `{self._written[index + 2]}`"
            )
        named = class_in(target)
        is_several = hints.is_array(name) or hints.is_count(size)
        if named is None and not builtin_name(target) and not is_const(target) and not is_several:
            # In `reserve(std::string* text, size_t size)` the size is not of an array of strings.
            return False
        if named is None or hints.is_array(name):
            return True
        record = self._context.model.record(named)
        if not record or self._context.hierarchy.is_polymorphic(record) or not self._context.traits.of(named).copy:
            return False
        # In `queue_resize(queue* q, size_t size)` the pointer is what the function works on.
        is_receiver = (
            index == 0 and self._function.kind == "function" and not self._parameters[index].name.startswith("out")
        )
        return not (is_receiver and not is_const(target) and not hints.is_count(size)) and not (
            is_receiver and set(words(record.simple_name)) & set(words(self._function.simple_name)[:-1])
        )

    def _why_an_array(self, index: int, plain: Type, target: Type) -> str:
        name = self._parameters[index].name
        if isinstance(plain, Array):
            return "it is declared with `[]`"
        if builtin_name(target) == "void" or builtin_name(target) in CHARACTERS:
            return f"it is a `{builtin_name(target)}*`"
        is_number = bool(builtin_name(target))
        if hints.is_array(name) and (
            is_number or isinstance(unaliased(target), Pointer) or self._may_be_several(target, name)
        ):
            return "of its name"
        if not is_number and not isinstance(unaliased(target), Pointer):
            return ""
        if arrays.is_byte(target) and not hints.is_one_byte(name):
            return "it points to bytes"
        if hints.is_result(name) and not is_const(target):
            return ""
        if (length := self._free_length(index)) is not None and (is_number or length == index - 1):
            return f"`{self._written[length]}` may be its length"
        for later in range(index + 1, len(self._parameters)):
            item = pointee(self._parameters[later].type)
            if item is None or identity(unqualified(item)) != identity(unqualified(target)):
                break
            if self._is_length(later + 1) and is_number:
                return f"it stands beside the array `{self._written[later]}`"
        return ""

    def _free_length(self, index: int) -> int | None:
        """An integer named like a size that no pointer is followed by."""
        for at, parameter in enumerate(self._parameters):
            follows_pointer = at > 0 and pointee(self._parameters[at - 1].type) is not None and at - 1 != index
            if parameter.name and self._is_length(at) and at not in self._lengths and not follows_pointer:
                return at
        return None

    def _may_be_several(self, target: Type, name: str) -> bool:
        """Whether a plural name could mean an array of a class. `Options* options` and `Batch* updates` mean one."""
        named = class_in(target)
        record = self._context.model.record(named) if named else None
        if (
            not record
            or self._context.hierarchy.is_polymorphic(record)
            or not self._context.traits.of_record(record).copy
        ):
            return False
        type_name = record.simple_name.removesuffix("_t").removesuffix("_s").removesuffix("_st")
        if hints.is_array(type_name) or hints.is_bundle(name):
            return False
        is_open = all(member.access == "public" for member in record.members if isinstance(member, Variable))
        return is_open or any(words(name)[-1].startswith(word) for word in words(type_name))

    def _likely_array(self, index: int, target: Type, why: str) -> Skip:
        name = self._written[index]
        length = next((self._written[at] for at in range(len(self._parameters)) if self._is_length(at)), None)
        detail = f"`{name}` may be an array of unknown length, since {why}"
        if builtin_name(target) == "void" and not length:
            return Skip("likely-array", detail, f'address = ["{name}"]')
        single = "input" if is_const(target) or class_in(target) else "output"
        advice = f'if it points to one item, write `{single} = ["{name}"]` instead'
        return Skip(
            "likely-array", detail, f"array = {{{name} = {json.dumps(length) if length else 1}}}", advice=advice
        )

    def _unless_address(self, index: int, skip: Skip) -> Skip:
        return Skip(
            skip.reason, skip.detail, f'address = ["{self._written[index]}"]', advice="this takes the address as an int"
        )

    def _read_only(self, index: int, target: Type) -> Step:
        conversion = self._conversion(index, target)
        if conversion.category == "object":
            return self._value(index, Pointer(target))
        if conversion.category not in ("string", "container", "custom", "smart") and self._direction(index) != "in":
            raise self._likely_array(index, target, "a single constant value would be passed by value")
        return arguments.by_value(self._call, index, conversion, address_of=True)

    def _conversion(self, index: int, target: Type) -> Conversion:
        try:
            return arguments.conversion_for(self._call, index, target)
        except Skip as skip:
            raise self._unless_address(index, skip) if skip.reason == "raw-pointer" else skip from None

    def _mutable(self, index: int, target: Type) -> Step:
        """A non-const pointer or reference to one item."""
        call, name, direction = self._call, self._written[index], self._direction(index)
        if is_incomplete(self._context, target):
            return self._value(index, target)
        if kind := arguments.stream_kind(target):
            if self._parameters[index].default:
                raise Skip("unsupported-type", "a file object has no counterpart of the default stream")
            return arguments.by_file(call, index, kind)
        conversion = self._conversion(index, target)
        is_pointer = pointee(self._parameters[index].type) is not None
        if conversion.category == "object":
            traits = self._context.traits.of(target)
            if direction == "out" and traits.default and traits.move:
                return arguments.as_result(call, index, target, conversion)
            step = arguments.in_and_out(call, index, target, conversion) if direction == "inout" else None
            return step or arguments.by_object(call, index, conversion)
        is_member = self._function.kind != "function"
        may_retain = self._function.kind == "constructor" or hints.may_retain_scalars(
            self._function.simple_name, is_member
        )
        if (
            may_retain
            and not direction
            and (self._function.kind == "constructor" or (is_pointer and conversion.category == "scalar"))
        ):
            detail = f"the callee may keep the pointer `{name}`, which would outlive the call"
            raise Skip(
                "retained-pointer", detail, f'output = ["{name}"]', advice="if it only writes to it during the call"
            )
        guess = ""
        if not direction:
            direction, why = self._guess_direction(index, conversion)
            guess = f"`{name}` is {'an output' if direction == 'out' else 'taken and returned'}{why}"
        if direction == "out":
            step = arguments.as_result(call, index, target, conversion)
        else:
            step = arguments.in_and_out(call, index, target, conversion)
            step = replace(step, output=None) if direction == "in" else step
        return replace(step, guesses=(guess,) * bool(guess))

    def _guess_direction(self, index: int, conversion: Conversion) -> tuple[str, str]:
        if conversion.accepts is None:
            return "out", ""
        if conversion.category in ("container", "callback"):
            return "inout", ", since it is a container"
        if self._parameters[index].read_by_body:
            return "inout", ", since the body reads it"
        later = (unaliased(parameter.type) for parameter in self._parameters[index + 1 :])
        if conversion.category == "string" and any(
            not isinstance(t, Pointer | Reference) or is_const(t.target) for t in later
        ):
            return "inout", ", since inputs follow it"
        return "out", ""
