"""What can be done with a value of a type, derived as a compiler derives special members.

A user-declared special member decides for itself; a defaulted or implicit one needs every base and field to have it.
Unlike the compiler's traits, these see that a container of uncopyable elements is uncopyable.
"""

from collections.abc import Callable
from functools import reduce

from msgspec import Struct

from treebind.analysis.hierarchy import Hierarchy, functions_of
from treebind.analysis.shallow_copies import frees_a_field
from treebind.base.structs import replace
from treebind.base.words import words
from treebind.model.declarations import Function, Record, Using, Variable
from treebind.model.queries import builtin_name, referent, std_name, type_arguments
from treebind.model.types import Array, FunctionType, Named, Pointer, Reference, Type, is_const, unaliased, unqualified
from treebind.model.unit import Model


class Traits(Struct, frozen=True):
    default: bool = True
    copy: bool = True
    move: bool = True
    assign: bool = True
    destroy: bool = True
    points_to_objects: bool = False
    points_to_data: bool = False
    """Whether it holds a raw pointer to text, numbers or untyped memory."""
    has_destructor: bool = False
    guards_pointers: bool = True
    """Whether each raw pointer in it belongs to a member that has a destructor."""

    @property
    def points(self) -> bool:
        return self.points_to_objects or self.points_to_data

    @property
    def is_handle(self) -> bool:
        return self.points and not self.has_destructor and not self.guards_pointers

    def __and__(self, other: "Traits") -> "Traits":
        return Traits(
            self.default and other.default,
            self.copy and other.copy,
            self.move and other.move,
            self.assign and other.assign,
            self.destroy and other.destroy,
            self.points_to_objects or other.points_to_objects,
            self.points_to_data or other.points_to_data,
            guards_pointers=not self.is_handle and not other.is_handle,
        )


_PLAIN = Traits()
_MOVE_ONLY = Traits(copy=False, assign=False)
_PINNED = Traits(copy=False, move=False, assign=False)
_STD = {
    name: traits
    for traits, names in (
        (_PLAIN, "shared_ptr weak_ptr function enable_shared_from_this shared_future allocator hash less equal_to"),
        (
            _MOVE_ONLY,
            "unique_ptr thread jthread future promise packaged_task unique_lock shared_lock move_only_function",
        ),
        (_MOVE_ONLY, "ifstream ofstream fstream istringstream ostringstream stringstream stringbuf filebuf"),
        (_PINNED, "mutex recursive_mutex timed_mutex recursive_timed_mutex shared_mutex shared_timed_mutex once_flag"),
        (_PINNED, "atomic atomic_flag condition_variable condition_variable_any random_device streambuf"),
        (replace(_PINNED, default=False), "lock_guard scoped_lock latch barrier istream ostream iostream type_info"),
        (
            Traits(points_to_data=True, guards_pointers=False),
            "string_view wstring_view basic_string_view span initializer_list",
        ),
        (Traits(default=False, points_to_objects=True, guards_pointers=False), "reference_wrapper"),
        (Traits(default=False), "runtime_error logic_error invalid_argument out_of_range type_index"),
    )
    for name in names.split()
}
IN_PLACE = frozenset({"array", "pair", "tuple", "optional", "variant"})
"""Standard types that hold their parts inside themselves."""


class TraitTable:
    def __init__(self, model: Model, hierarchy: Hierarchy, stated: Callable[[Named], Traits | None]) -> None:
        """What `stated` answers for is not derived."""
        self._model, self._hierarchy, self._stated = model, hierarchy, stated
        self._known: dict[tuple[Named, bool], Traits] = {}
        self._depth = 0

    def of(self, type_: Type) -> Traits:
        plain = unqualified(type_)
        if isinstance(plain, Array):
            traits = self.of(plain.element)
        elif isinstance(plain, Pointer | Reference):
            target = unaliased(plain.target)
            is_data = bool(builtin_name(target) or std_name(target)) or isinstance(target, Pointer)
            traits = Traits(
                points_to_data=is_data,
                points_to_objects=not is_data and not isinstance(target, FunctionType),
                guards_pointers=False,
            )
            traits = replace(traits, default=False, assign=False) if isinstance(plain, Reference) else traits
        elif isinstance(plain, Named) and plain.kind == "std":
            traits = self._of_std(plain)
        elif isinstance(plain, Named) and (stated := self._stated(plain)):
            traits = stated
        elif isinstance(plain, Named) and plain.kind == "class":
            record = self._model.record(plain)
            traits = self.of_record(record) if record and record.complete else _PINNED
        else:
            traits = _PLAIN
        return replace(traits, assign=False) if traits.assign and is_const(type_) else traits

    def _of_std(self, type_: Named) -> Traits:
        name = std_name(type_)
        if name in _STD or name.startswith("atomic_"):
            return _STD.get(name, _PINNED)
        if name.endswith("iterator"):
            return Traits(points_to_objects=True, guards_pointers=False)
        parts = [self.of(argument) for argument in type_arguments(type_)]
        together = reduce(Traits.__and__, parts, _PLAIN)
        if name in ("optional", "variant"):
            return replace(together, default=name == "optional" or not parts or parts[0].default)
        if name in IN_PLACE:
            return together
        return replace(together, default=True, move=True, assign=together.copy and together.assign)

    def of_record(self, record: Record, *, as_base: bool = False) -> Traits:
        """With `as_base`, protected special members count."""
        key = record.as_type, as_base
        if key not in self._known and self._depth < 48:
            # A class that contains itself, through a container, is as able as its other members.
            self._known[key] = _PLAIN
            self._depth += 1
            self._known[key] = self._derive(record, as_base)
            self._depth -= 1
        return self._known.get(key, _PINNED)

    def memberwise(self, record: Record) -> Traits:
        parts = [self.of_record(parent, as_base=True) for _, parent in self._hierarchy.bases(record)]
        parts += [self.of(base.type) for base in record.bases if std_name(base.type)]
        for field in record.members:
            if isinstance(field, Variable) and not field.static:
                traits = self.of(field.type)
                is_scalar = not isinstance(unqualified(field.type), Named)
                default = field.initializer is not None or (traits.default and not (is_scalar and is_const(field.type)))
                is_managed_in_union = field.in_union and std_name(field.type) not in ("", "array", "byte")
                parts.append(
                    replace(_PINNED, default=False) if is_managed_in_union else replace(traits, default=default)
                )
        return reduce(Traits.__and__, parts, _PLAIN)

    def _derive(self, record: Record, as_base: bool) -> Traits:
        members = self.memberwise(record)

        def works(declared: list[Function], implicitly: bool) -> bool:
            allowed = (f for f in declared if f.access == "public" or (as_base and f.access == "protected"))
            on_host = (f for f in allowed if f.defaulted or f.cuda != {"device"})
            return any(not f.deleted and (implicitly or not f.defaulted) for f in on_host)

        constructors = functions_of(record, "constructor")
        destructors = functions_of(record, "destructor")
        assignments = [f for f in functions_of(record, "method") if f.simple_name == "operator="]
        copies, moves = ([f for f in constructors if self_parameter(f, record) == kind] for kind in ("copy", "move"))
        copy_assignments = [f for f in assignments if self_parameter(f, record) == "copy"]
        declares_move = bool(moves) or any(self_parameter(f, record) == "move" for f in assignments)
        defaults = [f for f in constructors if all(p.default for p in f.parameters) or _takes_only_a_pack(f)]
        inherits = any(isinstance(member, Using) and member.constructors for member in record.members)

        copy = works([*filter(reads_only, copies)], members.copy) if copies else members.copy and not declares_move
        copy = copy and self._may_copy_arguments(record)
        moves_implicitly = not (copies or copy_assignments or destructors or declares_move)
        has_destructor = any(not f.defaulted for f in destructors)
        traits = replace(
            members,
            default=works(defaults, members.default)
            if defaults or (constructors and not inherits)
            else members.default,
            copy=copy,
            move=works(moves, members.move) if moves else members.move if moves_implicitly else copy,
            assign=works([*filter(reads_only, copy_assignments)], members.assign)
            if copy_assignments
            else members.assign and not declares_move,
            destroy=works(destructors, members.destroy) if destructors else members.destroy,
            has_destructor=has_destructor,
        )
        traits = replace(traits, assign=traits.assign and self._may_copy_arguments(record))
        if has_destructor and not copies and frees_a_field(self._model, record, destructors[0]):
            # Both copies would free it.
            traits = replace(
                traits, copy=False, move=traits.move and bool(moves), assign=traits.assign and bool(copy_assignments)
            )
        if as_base:
            return traits
        if self._hierarchy.is_abstract(record) or not traits.destroy:
            traits = replace(traits, default=False, copy=False, move=False)
        owns = any(
            self.of_record(parent, as_base=True).has_destructor for _, parent in self._hierarchy.ancestors(record)
        )
        return replace(traits, has_destructor=has_destructor or owns)

    def _may_copy_arguments(self, record: Record) -> bool:
        """A container template declares a copy constructor whether or not its elements allow one."""
        if not record.instance or {"ptr", "pointer", "ref", "view", "span", "handle"} & set(words(record.simple_name)):
            return True
        has_own_copy = any(
            self_parameter(f, record) == "copy" and not f.defaulted for f in functions_of(record, "constructor")
        )
        return not has_own_copy or all(self.of(argument).copy for argument in type_arguments(record.instance))


def self_parameter(function: Function, record: Record) -> str:
    """`copy` or `move` if a constructor or assignment takes the class itself, and otherwise empty."""
    if not function.parameters or function.template is not None or not all(p.default for p in function.parameters[1:]):
        return ""
    declared = unaliased(function.parameters[0].type)
    target = unaliased(referent(declared))
    if not isinstance(target, Named) or target.name != record.name:
        return ""
    return "move" if isinstance(declared, Reference) and declared.rvalue else "copy"


def reads_only(copying: Function) -> bool:
    """False for `T(T&)`, which cannot copy a constant or a temporary."""
    declared = unaliased(copying.parameters[0].type)
    return not isinstance(declared, Reference) or is_const(declared.target)


def _takes_only_a_pack(function: Function) -> bool:
    return len(function.parameters) == 1 and any(parameter.pack for parameter in function.template or ())
