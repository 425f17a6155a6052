"""Which pointers point to device memory.

- A kernel's do, and a host function's do if it takes a stream, but for text, outputs and those named for the host.
- So do those that a host function is seen to hand to a kernel.
- So do the fields of a struct that such a function takes.
- The rule `device` overrides each of these.
"""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from treebind.analysis.hierarchy import Hierarchy
from treebind.base.once import cached_property, once_each
from treebind.base.words import words
from treebind.contracts.contract import Contract, Strength
from treebind.contracts.vocabulary import listed
from treebind.model.declarations import Declaration, Function, Record, Variable
from treebind.model.queries import builtin_name, class_in, pointee, referent, std_name, type_arguments
from treebind.model.types import (
    Array,
    Builtin,
    FunctionType,
    Named,
    Pointer,
    Reference,
    Type,
    is_const,
    unaliased,
    unqualified,
)
from treebind.model.unit import Model
from treebind.rules.rulebook import Rulebook, lists, parameter_name


def is_stream(type_: Type) -> bool:
    plain = unaliased(type_)
    target = unaliased(plain.target) if type(plain) is Reference and is_const(plain.target) else plain
    named = unaliased(target.target) if type(target) is Pointer else None
    return type(named) is Named and named.name.rpartition("::")[2] == "CUstream_st"


class DeviceMemory:
    def __init__(
        self, model: Model, rules: Rulebook, hierarchy: Hierarchy, contract_of: Callable[[Function], Contract]
    ) -> None:
        self._model, self._rules, self._hierarchy, self._contract_of = model, rules, hierarchy, contract_of

    def streams(self, function: Function) -> list[int]:
        """The parameters for which `None` is the current stream."""
        found = self._stream_positions(function)
        return [i for i in found if not self._is_fixed(function, i)] if found and self.launches(function) else []

    @once_each
    def _stream_positions(self, function: Function) -> list[int]:
        return [index for index, parameter in enumerate(function.parameters) if is_stream(parameter.type)]

    def arrays(self, function: Function) -> list[int]:
        indices = range(len(function.parameters)) if self.launches(function) else ()
        return [index for index in indices if self.is_array(function, index)]

    def is_array(self, function: Function, index: int) -> bool:
        declared, name = function.parameters[index].type, parameter_name(function, index)
        element = pointee(declared)
        if element is None or not self.launches(function):
            return False
        rule = self._rules.of(function)
        if not self._may_be_array(declared) or lists(rule.address, name) or self._is_fixed(function, index):
            return False
        if "global" in function.cuda:
            return True
        stated = (each.memory for pattern, each in (rule.contract or {}).items() if fnmatchcase(name, pattern))
        if memory := next(stated, None):
            return memory == "device"
        if isinstance(rule.device, tuple):
            return lists(rule.device, name)
        is_directed = any(lists(names, name) for names in (rule.input, rule.output, rule.inout))
        if is_directed or index in self._launched(function):
            return not is_directed
        return bool(rule.device or self._stream_positions(function)) and self._seems_on_device(name, element)

    def is_array_field(self, field: Variable) -> bool:
        plain = unaliased(field.type)
        if not isinstance(plain, Pointer) or field.static or field.access != "public":
            return False
        rule = self._rules.of(field)
        if rule.device is None and field.scope not in self._structs:
            return False
        if rule.device is False or rule.address or not self._may_be_array(field.type):
            return False
        return bool(rule.device) or self._seems_on_device(field.simple_name, plain.target)

    def fields_of(self, type_: Type) -> list[Variable]:
        """The public fields of a struct, with those that it inherits."""
        named = unqualified(type_)
        record = self._model.record(named) if isinstance(named, Named) and named.kind == "class" else None
        if record is None:
            return []
        inherited = [field for base in record.bases if base.access == "public" for field in self.fields_of(base.type)]
        own = (member for member in record.members if isinstance(member, Variable))
        return [*inherited, *(field for field in own if field.access == "public" and not field.static)]

    def is_plain_data(self, type_: Type) -> bool:
        """Whether it is the same on a GPU when its bytes are copied."""
        plain = unqualified(type_)
        if isinstance(plain, Array):
            return self.is_plain_data(plain.element)
        if not isinstance(plain, Named) or plain.kind not in ("class", "std"):
            return True
        if plain.kind == "std":
            is_inline = std_name(plain) in ("array", "pair", "tuple", "complex", "optional", "byte")
            return is_inline and all(map(self.is_plain_data, type_arguments(plain)))
        record = self._model.record(plain)
        if record is None:
            return True
        parts = [base.type for base in record.bases]
        parts += [member.type for member in record.fields]
        return not self._hierarchy.is_polymorphic(record) and all(map(self.is_plain_data, parts))

    def launches(self, function: Function) -> bool:
        rule = self._rules.of(function)
        if "global" in function.cuda or (rule.contract and any(e.memory == "device" for e in rule.contract.values())):
            return True
        if rule.device is not None:
            return rule.device is not False
        return bool(self._stream_positions(function) or self._launched(function))

    def _launched(self, function: Function) -> set[int]:
        """The pointers that its body hands to a kernel."""
        if not self._may_launch or function.template:
            return set()
        facts = ((subject, facets.memory) for subject, facets in self._contract_of(function).subjects.items())
        return {subject for subject, fact in facts if fact and fact.evidence.strength is Strength.BODY}

    def _is_fixed(self, function: Function, index: int) -> bool:
        name = parameter_name(function, index)
        return any(fnmatchcase(name, pattern) for pattern in self._rules.of(function).fixed or ())

    def _may_be_array(self, pointer: Type) -> bool:
        rule, element = self._rules.of_type(pointer), unqualified(pointee(pointer) or pointer)
        if rule.caster or rule.address is True or isinstance(element, FunctionType):
            return False
        if isinstance(element, Named) and element.kind == "class":
            record = self._model.record(element)
            return record is None or record.complete
        return isinstance(element, Builtin | Named | Pointer | Array)

    def _seems_on_device(self, name: str, element: Type) -> bool:
        parts, plain = words(name), unaliased(element)
        if listed("on_device").intersection(parts[:1] + parts[-1:]) and len(parts) > 1:
            # `void** d_out` is where an allocator reports to.
            return not isinstance(plain, Pointer) or is_const(element)
        if listed("on_host").intersection(parts[:1] + parts[-1:]) and parts != ("h",):
            return False
        if isinstance(plain, Pointer):
            return is_const(element) and builtin_name(plain.target) != "char"
        if builtin_name(element) == "char":
            return not is_const(element)
        if builtin_name(element) in ("size_t", "unsigned long"):
            return is_const(element) or not listed("asked_sizes").intersection(parts[-1:])
        if isinstance(plain, Named) and plain.kind in ("class", "std") and not self._rules.of_type(element).caster:
            points = any(isinstance(unaliased(field.type), Pointer) for field in self.fields_of(element))
            return self.is_plain_data(element) and not points and not listed("launch_settings").intersection(parts[-1:])
        return True

    @cached_property
    def _may_launch(self) -> bool:
        return self._model.launches_kernels or any(path.endswith(".cu") for path in self._model.files)

    @cached_property
    def _structs(self) -> set[str]:
        """The names of those that a launch takes from the host, and of those inside them."""
        pending = [
            named
            for function in _functions(self._model.declarations)
            if self.launches(function)
            for index, parameter in enumerate(function.parameters)
            if (named := class_in(parameter.type)) and not self.is_array(function, index)
        ]
        found: set[str] = set()
        seen: set[Type] = set()
        for named in pending:
            if named not in seen:
                seen.add(named)
                fields = self.fields_of(named)
                found |= {field.scope for field in fields}
                inner = (unqualified(referent(field.type)) for field in fields)
                pending += [each for each in inner if isinstance(each, Named) and each.kind == "class"]
        return found


def _functions(declarations: tuple[Declaration, ...]) -> Iterator[Function]:
    for declaration in declarations:
        if isinstance(declaration, Record):
            yield from _functions(declaration.members)
        elif isinstance(declaration, Function):
            yield declaration
