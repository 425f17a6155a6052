"""How many items a pointer stands for, judged from its name and its neighbours.

A length is only taken if it can be nothing else's. One that could be another buffer's, a struct's size or a factor of
a product makes the pointer `Many`, with the reading that is safest to suggest.
"""

from collections.abc import Iterator

from treebind.analysis.hierarchy import functions_of
from treebind.base.words import words
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.keepers import record_in
from treebind.contracts.pointers import Indirection, is_byte
from treebind.contracts.scene import Scene, Source
from treebind.model.declarations import Function, Record, Variable
from treebind.model.queries import CHARACTERS, INTEGERS, builtin_name, class_in, identity, pointee
from treebind.model.types import Aliased, is_const, unqualified
from treebind.rules.rulebook import parameter_name

Reading = tuple[f.Extent | f.Stored, str]


class NamedExtents(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        for subject, (value, why) in _Signature(self.scene, function, known).readings().items():
            yield Claim(subject, value, Evidence(Strength.NAME, why))


class _Signature:
    def __init__(self, scene: Scene, function: Function, known: Contract) -> None:
        self._scene, self._function, self._known = scene, function, known
        self._pointers = scene.pointers(function)
        self._names = [parameter_name(function, index) for index in range(len(function.parameters))]
        self._found: dict[f.Subject, Reading] = {}
        self._lengths = known.measures().intersection(range(len(self._names)))
        """The parameters that are known to measure something."""

    def readings(self) -> dict[f.Subject, Reading]:
        given = [each for each in self._pointers.values() if each.subject != f.RESULT]
        for pointer in given:
            if (self._is_open(pointer) or self._is_one_pointer(pointer)) and (reading := self._stored(pointer)):
                self._settle(pointer, reading)
        pointers = [each for each in given if not each.is_reference]
        steps = (self._named_length, self._strided, self._next_length, self._range, self._count_before)
        for step in (*steps, self._shared_length, self._unmeasured):
            for pointer in pointers:
                if self._is_open(pointer) and (reading := step(pointer)):
                    self._settle(pointer, reading)
        if (result := self._pointers.get(f.RESULT)) and (reading := self._of_result(result)):
            self._settle(result, reading)
        return self._found

    def _settle(self, pointer: Indirection, reading: Reading) -> None:
        self._found[pointer.subject] = reading
        extent = reading[0].extent if isinstance(reading[0], f.Stored) else reading[0]
        self._lengths |= {extent.end} if isinstance(extent, f.UpTo) else {*f.subjects_in(*f.sizes_of(extent))}

    def _is_open(self, pointer: Indirection) -> bool:
        index = pointer.subject
        if index == f.RESULT or index in self._found or index in self._lengths:
            return False
        if value_of(self._known[index].memory) is f.Memory.DEVICE:
            return False
        fact = self._known[index].extent
        if fact and isinstance(fact.value, f.Many) and fact.value.is_unbounded:
            return False
        if fact and fact.value == f.One() and fact.evidence.strength is Strength.BODY:
            is_named = pointer.is_scalar and (pointer.is_const or names.is_array(pointer.name))
            return is_named and self._is_length(index + 1)
        return pointer.kind not in ("handle", "function") and (fact is None or isinstance(fact.value, f.Many))

    def _is_one_pointer(self, pointer: Indirection) -> bool:
        """That a single pointer is stored leaves open how far that one reaches."""
        return pointer.subject != f.RESULT and value_of(self._known[pointer.subject].extent) == f.One()

    def _is_many(self, pointer: Indirection) -> bool:
        return isinstance(value_of(self._known[pointer.subject].extent), f.Many)

    def _is_integer(self, index: int) -> bool:
        return 0 <= index < len(self._names) and builtin_name(self._function.parameters[index].type) in INTEGERS

    def _is_length(self, index: int) -> bool:
        if not self._is_integer(index):
            return False
        parameter = self._function.parameters[index]
        if parameter.name:
            return names.is_size(parameter.name) or any(names.counts(parameter.name, each) for each in self._names)
        before = self._pointers.get(index - 1) if index else None
        follows_bytes = before is not None and is_byte(before.target) and not before.is_text
        name = builtin_name(parameter.type)
        return name == "size_t" or (follows_bytes and INTEGERS[name] == INTEGERS["size_t"])

    def _is_written_length(self, index: int) -> bool:
        pointer = self._pointers.get(index) if index >= 0 else None
        if pointer is None or pointer.is_const or is_byte(pointer.target) or self._is_many(pointer):
            return False
        return builtin_name(pointer.target) in INTEGERS and (names.is_size(pointer.name) or self._sizes_bytes(pointer))

    def _sizes_bytes(self, length: Indirection) -> bool:
        """With no names to go by, a `size_t*` after bytes to fill or to hand out is their length."""
        before = self._pointers.get(length.subject - 1) if length.subject else None
        if before is None or builtin_name(length.target) != "size_t" or before.is_const:
            return False
        is_unnamed = not any(self._function.parameters[each.subject].name for each in (before, length))
        return is_unnamed and is_byte(before.inner or before.target)

    def _measured_stem(self, length: int) -> frozenset[str]:
        return names.stem(self._function.parameters[length].name)

    def _is_dimension(self, index: int) -> bool:
        return self._is_integer(index) and not names.listed("dimensions").isdisjoint(words(self._names[index])[-1:])

    def _looks_like_array(self, pointer: Indirection) -> bool:
        if pointer.kind == "object":
            return self._is_many(pointer) or self._is_plural_of_class(pointer)
        is_bulk = pointer.is_scalar and (pointer.is_const or is_byte(pointer.target))
        return self._is_many(pointer) or is_bulk or names.is_array(pointer.name)

    def _measured(self, length: int) -> Reading:
        return f.Items(f.ValueOf(length)), f"`{self._names[length]}` is named like its length"

    def _stored(self, pointer: Indirection) -> Reading | None:
        """`(const char** name, int* length)` and `(size_t* count, T** items)` hand out an array."""
        inner, facets = pointer.inner, self._known[pointer.subject]
        if inner is None or pointer.is_const or self._is_many(pointer) or facets.stored:
            return None
        if value_of(facets.direction) not in (None, f.Direction.OUT) or (class_in(inner) and not pointee(inner)):
            return None
        for length in (pointer.subject + 1, pointer.subject - 1):
            if self._is_written_length(length) and length not in self._lengths:
                own, measured = names.stem(pointer.name), self._measured_stem(length)
                is_command_line = "argc" in words(self._names[length]) and not facets.direction
                if not is_command_line and (
                    own == measured
                    or (length > pointer.subject and measured <= own | {"out"})
                    or (pointer.is_reference and not measured)
                ):
                    extent, why = self._measured(length)
                    assert isinstance(extent, f.Items)
                    return f.Stored(extent), why
        return None

    def _named_length(self, pointer: Indirection) -> Reading | None:
        """`dest` and `destLen`, wherever they stand."""
        own = names.stem(pointer.name)
        if not own or not self._function.parameters[pointer.subject].name:
            return None
        is_bulk = self._is_read(pointer) if pointer.kind == "pointer" else self._looks_like_array(pointer)
        for length, name in enumerate(self._names):
            if length not in self._lengths and self._is_own_count(pointer, length):
                return self._measured(length)
            is_written = self._is_written_length(length) and pointer.kind != "pointer"
            is_named = length != pointer.subject and names.stem(name) == own and (self._is_length(length) or is_written)
            if not is_named or length in self._lengths or self._is_struct_size(pointer, length):
                continue
            if is_bulk and (pointer.is_text or not self._is_product(length)):
                return self._measured(length)
        return None

    def _is_own_count(self, pointer: Indirection, length: int) -> bool:
        """`(Match* match, int nmatch)` are several, though nothing is plural. So are `(Match* out, int nmatch)`."""
        record, name = record_in(self._scene, pointer.target) if pointer.kind == "object" else None, self._names[length]
        if record is None or self._scene.hierarchy.is_polymorphic(record) or not self._is_integer(length):
            return False
        is_next = length == pointer.subject + 1
        nouns = (pointer.name, pointer.name.removeprefix("p"), *names.type_words(record.simple_name)[-1:] * is_next)
        if pointer.subject == 0 and self._function.kind == "function" and not pointer.is_const:
            # In `(queue* queue, int queue_count)` the pointer is what the function works on.
            nouns = () if name.startswith(nouns) else nouns[:2]
        return any(names.counts(name, noun) for noun in nouns)

    def _strided(self, pointer: Indirection) -> Reading | None:
        """`(data, stride, n)`, `(a, stride_a, b, stride_b, n)`, and `(n, x, incx, y, incy)`."""
        stride = pointer.subject + 1
        if pointer.kind != "number" or is_byte(pointer.target) or not self._is_stride(stride):
            return None
        length = stride + 1
        while length in self._pointers and self._is_stride(length + 1):
            length += 2
        if not self._is_length(length):
            others = [at for at in range(len(self._names)) if self._is_integer(at) and not self._is_stride(at)]
            is_sole = len(others) == 1 and names.is_count(self._names[others[0]]) and not self._is_two_dimensional()
            length = others[0] if is_sole and others[0] < pointer.subject else length
        if not self._is_length(length) or self._is_product(length):
            return None
        why = f"`{self._names[stride]}` and `{self._names[length]}` are named like its stride and length"
        return f.Items(f.ValueOf(length), f.ValueOf(stride)), why

    def _is_stride(self, index: int) -> bool:
        return self._is_integer(index) and names.has_word(self._names[index], "strides")

    def _is_product(self, first: int) -> bool:
        """Whether the integer after a length could be another factor of it."""
        second = first + 1
        if second in self._lengths or not self._is_integer(second):
            return False
        one, other = self._names[first : second + 1]
        if self._is_dimension(second):
            return names.is_count(one) or self._is_dimension(first)
        is_pair = words(one) == words(other) and bool(self._function.parameters[first].name)
        is_anonymous = not names.stem(other) or self._is_dimension(first)
        has_count = names.is_count(one) or names.is_count(other)
        return self._is_length(second) and (is_pair or (has_count and is_anonymous))

    def _is_struct_size(self, pointer: Indirection, length: int) -> bool:
        """`(Info* info, size_t info_size)` passes a `sizeof`."""
        is_size = "size" in words(self._names[length]) or "cb" in words(self._names[length])
        return pointer.kind == "object" and is_size and not self._looks_like_array(pointer)

    def _next_length(self, pointer: Indirection) -> Reading | None:
        index, length = pointer.subject, pointer.subject + 1
        if length in self._lengths and (names.stem(self._names[length]) or not self._looks_like_array(pointer)):
            return None
        if self._is_written_length(length):
            is_buffer = pointer.is_scalar and not pointer.is_const and self._looks_like_array(pointer)
            is_room = self._measured_stem(length) <= names.stem(pointer.name) | {"out"}
            return self._measured(length) if is_buffer and is_room and length not in self._lengths else None
        if not self._is_length(length) or not self._may_be_measured(pointer, length):
            return None
        size = self._names[length]
        others = (names.stem(each.name) for each in self._pointers.values() if each.subject != f.RESULT)
        is_anothers = (
            bool(names.stem(size)) and names.stem(size) != names.stem(pointer.name) and names.stem(size) in others
        )
        # `(const char* name, int nArg)` counts something else.
        counted = names.stem(size) - names.stem(pointer.name) - names.listed("characters") - {"byte", "in"}
        is_anothers = is_anothers or (pointer.is_text and names.is_count(size) and bool(counted))
        # So does `(const char* path, size_t block_size)`, but a shorter word may be an abbreviation.
        is_named = bool(self._function.parameters[index].name) and not names.is_buffer(pointer.name)
        unrelated = {word for word in counted if len(word) > 3 and word not in pointer.name.lower()}
        is_anothers = is_anothers or (
            pointer.is_text and is_named and bool(unrelated - names.listed("texts", "contents"))
        )
        if is_anothers or names.is_opposite(pointer.name, size):
            return None if pointer.is_text else (f.Many(), f"`{size}` seems to measure something else")
        if not pointer.is_text and self._is_product(length):
            product = f.Arithmetic(f.ValueOf(length), "*", f.ValueOf(length + 1))
            return f.Many(f.Items(product)), f"its length may be a product of `{size}` and `{self._names[length + 1]}`"
        if self._is_struct_size(pointer, length) and (index > 0 or not is_const(pointer.target)):
            return f.One(), f"`{size}` is named like the size of one"
        return self._measured(length)

    def _may_be_measured(self, pointer: Indirection, length: int) -> bool:
        size = self._names[length]
        if pointer.kind == "pointer":
            is_named = names.is_array(pointer.name) and self._is_read(pointer)
            return pointer.is_const or self._is_many(pointer) or is_named
        if builtin_name(pointer.target) or self._is_many(pointer):
            return True
        if pointer.kind != "object":
            # In `reserve(std::string* text, size_t size)` the size is not of an array of strings.
            return names.is_array(pointer.name) or pointer.is_const or names.is_count(size)
        if self._is_plural_of_class(pointer):
            return True
        record = self._array_element(pointer)
        # A pointer with a name of its own, such as `widget_t`, stands for one thing.
        if record is None or (isinstance(pointer.type, Aliased) and not names.is_array(pointer.name)):
            return False
        if pointer.subject > 0 or self._function.kind != "function" or pointer.name.startswith("out"):
            return True
        # In `queue_resize(queue* q, size_t size)` the pointer is what the function works on.
        is_subject = set(words(record.simple_name)) & set(words(self._function.simple_name)[:-1])
        return not is_subject and (pointer.is_const or names.is_count(size))

    def _is_read(self, pointer: Indirection) -> bool:
        """An array of pointers that is not known to be filled in. `(void** buffer, size_t size)` allocates."""
        direction, inner = value_of(self._known[pointer.subject].direction), pointer.inner
        is_buffer = inner is not None and builtin_name(inner) not in ("", "char") and not names.is_plural(pointer.name)
        return direction is f.Direction.IN or (direction is None and not is_buffer)

    def _range(self, pointer: Indirection) -> Reading | None:
        end = self._pointers.get(pointer.subject + 1)
        if end is None or identity(end.type) != identity(pointer.type) or not names.is_range(pointer.name, end.name):
            return None
        if builtin_name(pointer.target):
            return f.UpTo(end.subject), f"`{end.name}` is named like its end"
        is_range = names.has_word(pointer.name, "beginnings")
        return (f.Many(), f"it and `{end.name}` may be the ends of one") if is_range else None

    def _count_before(self, pointer: Indirection) -> Reading | None:
        """`(int count, const float* values)`."""
        length = pointer.subject - 1
        if pointer.is_text or length in self._lengths or not self._is_length(length):
            return None
        is_alone = not (self._is_length(length - 1) or self._is_dimension(length - 1) or self._is_two_dimensional())
        is_array = self._looks_like_array(pointer) and (pointer.kind != "pointer" or self._is_read(pointer))
        is_count = names.is_count(self._names[length]) and builtin_name(pointer.target) != "void"
        is_its_own = self._is_many(pointer) or names.stem(self._names[length]) <= names.stem(pointer.name)
        others = any(self._is_length(at) or self._is_dimension(at) for at in range(length + 2, len(self._names)))
        return self._measured(length) if is_alone and is_array and is_count and is_its_own and not others else None

    def _is_two_dimensional(self) -> bool:
        named = (self._function.simple_name, *self._names)
        return any(names.has_word(name, "two_dimensional") for name in named)

    def _shared_length(self, pointer: Indirection) -> Reading | None:
        """In `(float* y, const float* x, int n)` and `(int n, const float* x, float* y)`, `n` is also that of `y`."""
        if pointer.kind != "number" or (names.is_result(pointer.name) and not self._looks_like_array(pointer)):
            return None
        item = identity(unqualified(pointer.target))
        for direction in (1, -1):
            index = pointer.subject + direction
            while index >= 0 and (other := self._pointers.get(index)) and identity(unqualified(other.target)) == item:
                extent = self._found[index][0] if index in self._found else value_of(self._known[index].extent)
                if isinstance(extent, f.Items) and isinstance(extent.count, f.ValueOf) and extent.count.subject >= 0:
                    is_general = not names.stem(self._names[extent.count.subject]) and extent.stride is None
                    # Bytes are often encoded or decoded into more or fewer.
                    if is_general and not is_byte(pointer.target) and not self._is_two_dimensional():
                        return extent, f"it stands beside the array `{other.name}`"
                    return f.Many(), f"it stands beside the array `{other.name}`"
                index += direction
        return None

    def _unmeasured(self, pointer: Indirection) -> Reading | None:
        inner = pointer.inner
        is_texts = inner is not None and builtin_name(inner) == "char"
        is_list = is_texts and self._is_read(pointer) and names.has_word(pointer.name, "terminated_lists")
        if is_list and self._unexplained_length(pointer) is None:
            return f.Terminated(), "it is named like a list that ends in a null pointer"
        if pointer.is_text:
            return None
        why = self._why_many(pointer)
        return (f.Many(self._likely(pointer)), why) if why or self._is_many(pointer) else None

    def _why_many(self, pointer: Indirection) -> str:
        """Empty if it is taken to point to one item."""
        name, scalar = pointer.name, builtin_name(pointer.target)
        if scalar == "void" or scalar in CHARACTERS:
            return f"it is a `{scalar}*`"
        if pointer.kind == "object":
            return "its name suggests it" * self._is_plural_of_class(pointer)
        if not (scalar or is_byte(pointer.target) or pointer.kind == "pointer"):
            return ""
        if self._known[pointer.subject].stored:
            return ""
        if names.is_buffer(name) or (names.is_plural(name) and not self._may_be_single_output(pointer)):
            return "its name suggests it"
        if is_byte(pointer.target) and not (names.is_size(name) or names.has_word(name, "single_bytes")):
            return "it points to bytes"
        if names.is_result(name) and not pointer.is_const:
            return ""
        length = self._unexplained_length(pointer)
        is_near = length is not None and (scalar or length == pointer.subject - 1)
        return f"`{self._names[length]}` may be its length" if length is not None and is_near else ""

    def _may_be_single_output(self, pointer: Indirection) -> bool:
        """Such an output gets room to spare, so a plural such as `int* rows` is safe to try."""
        direction = value_of(self._known[pointer.subject].direction)
        if pointer.is_const or pointer.kind != "number" or direction not in (None, f.Direction.OUT):
            return False
        is_getter = names.has_verb(self._function.simple_name, self._function.kind != "function", "getters")
        return bool(direction) or is_getter or pointer.subject > 0

    def _unexplained_length(self, pointer: Indirection) -> int | None:
        """An integer named like a size that follows no other pointer."""
        for index, parameter in enumerate(self._function.parameters):
            before = self._pointers.get(index - 1) if index else None
            follows_other = before is not None and before is not pointer and not before.is_reference
            if parameter.name and self._is_length(index) and index not in self._lengths and not follows_other:
                return index
        return None

    def _likely(self, pointer: Indirection) -> f.Items | f.Shape | None:
        """A reading that uses every integer that could measure it, so that none is left to reach further."""
        free = [at for at in range(len(self._names)) if at not in self._lengths]
        factors = [at for at in free if self._is_length(at) or self._is_dimension(at)]
        is_doubtful = any(self._is_stride(at) for at in free) or (self._is_two_dimensional() and len(factors) < 2)
        if not factors or is_doubtful or any(names.is_opposite(pointer.name, self._names[at]) for at in factors):
            return None
        sizes = tuple(f.ValueOf(at) for at in factors)
        return f.Items(sizes[0]) if len(sizes) == 1 else f.Shape(sizes)

    def _of_result(self, result: Indirection) -> Reading | None:
        """`const void* get_data(Blob*, size_t* size)`. Text that a parser returns may be the rest of its input."""
        extent = value_of(self._known.result.extent)
        if result.is_reference or not (result.is_scalar or result.inner) or not (extent is None or extent == f.Many()):
            return None
        if method := self._measuring_method(result):
            return f.Items(f.Member(method, is_called=True)), f"`{method}()` is named like its length"
        reads_text = any(each.is_text for each in self._pointers.values() if each is not result)
        lengths = [at for at in range(len(self._names)) if self._is_written_length(at) and at not in self._lengths]
        if len(lengths) != 1 or (result.is_text and reads_text):
            return None
        name = self._names[lengths[0]]
        is_its_own = names.stem(name) <= {"out", "result", "ret"} | names.stem(self._function.simple_name)
        is_in_items = is_byte(result.target) or names.is_count(name) or not {"size", "bytes"} & set(words(name))
        return self._measured(lengths[0]) if is_its_own and is_in_items else None

    def _measuring_method(self, result: Indirection) -> str:
        """`size()` for `data()`, and `key_length()` for `key()`."""
        function = self._function
        is_accessor = function.kind == "method" and not function.static and not function.parameters
        is_bytes = result.is_const and is_byte(result.target) and result.kind != "void"
        record = self._scene.class_of(function) if is_accessor and is_bytes else None
        ignored = names.listed("getters", "contents")
        own = names.stem(function.simple_name) - ignored
        for method in functions_of(record, "method") if record else ():
            is_measure = names.has_word(method.simple_name, "size_starts") and builtin_name(method.result) in INTEGERS
            is_callable = method.access == "public" and method.const and not method.parameters and not method.template
            rest = set(words(method.simple_name)) - ignored - names.listed("size_starts")
            if is_measure and is_callable and {word.removesuffix("s") for word in rest} == own:
                return method.simple_name
        return ""

    def _array_element(self, pointer: Indirection) -> Record | None:
        """The class, if it is of a kind that arrays are made of."""
        named, scene = class_in(pointer.target), self._scene
        record = scene.model.record(named) if named else None
        is_value = record and not scene.hierarchy.is_polymorphic(record) and scene.traits.of_record(record).copy
        return record if is_value else None

    def _is_plural_of_class(self, pointer: Indirection) -> bool:
        """`Point* vertices` are several. `Options* options`, `WriteBatch* updates` and `Node* array` are one."""
        is_counted = names.is_buffer(pointer.name) and self._is_length(pointer.subject - 1)
        if not (is_counted or names.is_plural(pointer.name)) or names.has_word(words(pointer.name)[-1], "bundles"):
            return False
        record = self._array_element(pointer)
        if record is None or names.is_array("_".join(names.type_words(record.simple_name))):
            return False
        fields = [member for member in record.members if isinstance(member, Variable)]
        is_linked = any(pointee(field.type) and class_in(field.type) == class_in(pointer.target) for field in fields)
        if is_linked and not any(map(self._is_length, range(len(self._names)))):
            return False  # One node stands for a whole list or tree.
        is_open = all(field.access == "public" for field in fields)
        return is_open or any(words(pointer.name)[-1].startswith(word) for word in names.type_words(record.simple_name))
