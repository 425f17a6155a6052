"""Python protocols that a class takes part in through its conventional members, or by a rule."""

from collections.abc import Sequence
from dataclasses import replace

from treebind.lower.calls import Site, bind_call, check_callable
from treebind.lower.context import Context
from treebind.lower.converting import convert
from treebind.lower.cpp_types import (
    INTEGERS,
    REALS,
    builtin_name,
    pointee,
    referent,
    std_name,
    symbol_of,
    type_arguments,
)
from treebind.lower.exceptions import is_text
from treebind.lower.hierarchy import functions_of, type_of
from treebind.lower.literals import fill
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.results import as_output, reference_to
from treebind.lower.rulebook import NO_RULE
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip
from treebind.lower.steps import Output
from treebind.model import declarations as cpp
from treebind.model.types import (
    FunctionType,
    MemberPointer,
    Named,
    Pointer,
    Reference,
    Type,
    qualified,
    unaliased,
    unqualified,
)
from treebind.surface.glue import CallGlue, Lambda, Needs, Ties
from treebind.surface.items import Attribute, Function, Origin, Overload, Parameter, Value
from treebind.surface.types import BOOL, INT, NONE, OBJECT, STR, Own, Plain, PyType, Real, union


def method(
    name: str, cpp_parameters: Sequence[str], statements: Sequence[str], result: PyType, source: Origin,
    parameters: Sequence[Parameter] = (), *, ties: Ties | None = None, needs: Needs = frozenset(),
) -> Function:  # fmt: skip
    """A method that no single C++ function stands behind."""
    glue = CallGlue(
        code=Lambda(tuple(cpp_parameters), tuple(statements)),
        role="constructor" if name == "__init__" else "method",
        defaults=(None,) * len(parameters),
        ties=ties or Ties(),
        needs=needs,
    )
    return Function(
        name=name,
        kind="method",
        overloads=(Overload(parameters=tuple(parameters), result=result, origin=source, glue=glue),),
    )


def add_conversion(scope: Scope, entry: Entry, function: cpp.Function) -> None:
    """`operator bool`, its safe-bool stand-ins, and conversions to numbers and text."""
    check_callable(scope.context, function)
    target, name = unaliased(referent(function.result)), builtin_name(referent(function.result))
    is_safe_bool = isinstance(target, MemberPointer) or (
        isinstance(target, Pointer)
        and (isinstance(unaliased(target.target), FunctionType) or builtin_name(target.target) == "void")
    )
    python: PyType
    if name == "bool" or is_safe_bool:
        dunder, python, value = "__bool__", BOOL, "static_cast<bool>(self)"
    else:
        call = f"self.operator {scope.context.types.spell(function.result)}()"
        choices: list[tuple[bool, str, PyType, str]] = [
            (name in INTEGERS, "__int__", INT, call),
            (name in REALS, "__float__", Real(64), call),
            (is_text(function.result) and pointee(function.result) is None, "__str__", STR, f"std::string({call})"),
        ]
        found = next((choice[1:] for choice in choices if choice[0]), None)
        if found is None:
            raise Skip("no-counterpart", "Python converts only to bool, int, float and str", 'rename = "..."')
        dunder, python, value = found
    if dunder not in scope:
        scope.add(method(dunder, [f"{entry.cpp}& self"], [f"return {value};"], python, origin(function)))
    scope.context.report.bound(function, (*scope.path, dunder))


def add_truth(scope: Scope, entry: Entry, function: cpp.Function, expression: str) -> None:
    """`operator!` is served by `__bool__`, and defines it if no conversion does."""
    if "__bool__" not in scope:
        scope.add(method("__bool__", [f"{entry.cpp}& self"], [f"return {expression};"], BOOL, origin(function)))
    scope.context.report.bound(function, (*scope.path, "__bool__"))


def nullary(methods: Sequence[cpp.Function], name: str) -> list[cpp.Function]:
    """The usable methods of a name that take nothing, the non-const one first."""
    found = (m for m in methods if m.simple_name == name and not m.parameters and not m.static and not m.deleted)
    return sorted((m for m in found if m.template is None and m.ref_qualifier != "&&"), key=lambda m: m.const)


def add_iteration(scope: Scope, entry: Entry, methods: Sequence[cpp.Function]) -> list[cpp.Function]:
    """Adds `__iter__` and `__len__`. Returns the methods that they replace."""
    context = scope.context
    begins, ends = nullary(methods, "begin"), nullary(methods, "end")
    if not begins or not ends or context.rules.of(begins[0]).exclude:
        return []
    try:
        check_callable(context, begins[0])
        found = _item(context, begins[0].result)
    except Skip:
        return []
    if found is None:
        return []
    output, needs = found
    convert_item = f"[](auto& at) {{ return {fill(output.expression, '*at')}; }}"
    statement = f"return tb::iterate<{entry.cpp}>(self, {str(output.borrows).lower()}, {convert_item});"
    iterator = Plain("collections.abc.Iterator", (output.type,))
    scope.add(
        method("__iter__", ["py::handle self"], [statement], iterator, origin(begins[0]), needs=needs), *begins, *ends
    )
    if sizes := [size for size in nullary(methods, "size") if builtin_name(size.result) in INTEGERS]:
        scope.add(method("__len__", [f"{entry.cpp}& self"], ["return self.size();"], INT, origin(sizes[0])))
    return [*begins, *ends]


def _item(context: Context, iterator: Type) -> tuple[Output, Needs] | None:
    """What an iterator yields, or None if it is no iterator. Handles are copied: many live in the iterator."""
    type_ = _dereferenced(context, unqualified(referent(iterator)))
    if type_ is None:
        return None
    if builtin_name(referent(type_)) == "auto":
        return Output("tb::referred({})", OBJECT, borrows=True), frozenset()
    target = referent(type_)
    conversion = convert(context, target)
    traits = context.traits.of(unqualified(target))
    if conversion.category == "scalar" or (conversion.category == "object" and traits.is_handle and traits.copy):
        return as_output(context, NO_RULE, target, conversion, f"static_cast<{conversion.cpp}>({{}})"), conversion.needs
    if isinstance(unaliased(type_), Reference):
        return reference_to(context, NO_RULE, target, "{}", copies=False)[1], conversion.needs
    return as_output(context, NO_RULE, target, conversion, "{}"), conversion.needs


def _dereferenced(context: Context, iterator: Type) -> Type | None:
    if isinstance(iterator, Pointer):
        return None if builtin_name(iterator.target) == "void" else Reference(iterator.target)
    if builtin_name(iterator) == "auto":
        return iterator
    if not isinstance(iterator, Named):
        return None
    if iterator.kind == "std":
        arguments = type_arguments(iterator.parent or iterator)
        container = std_name(iterator.parent) if iterator.parent else ""
        if container in ("string", "string_view"):
            return context.model.parse_type("char")
        if not arguments or not iterator.name.endswith("iterator"):
            return None
        if not container:
            return _dereferenced(context, unqualified(arguments[0]))
        if container.endswith("map"):
            return Reference(Named("std::pair", (qualified(arguments[0], True), arguments[1]), "std"))
        return Reference(arguments[0])
    record = context.model.record(iterator)
    records = [record, *(parent for _, parent in context.hierarchy.ancestors(record, public=True))] if record else []
    methods = [m for each in records for m in functions_of(each, "method") if m.access == "public"]
    if not any(symbol_of(m) == "++" for m in methods):
        return None
    return next((m.result for m in nullary(methods, "operator*")), None)


def add_value_protocols(scope: Scope, entry: Entry) -> None:
    """Hashing and copying."""
    context, record, this = scope.context, entry.record, f"const {entry.cpp}& self"
    source, traits = origin(record), context.traits.of_record(record)
    if context.model.is_hashable(type_of(record)) and "__hash__" not in scope:
        scope.add(method("__hash__", [this], [f"return std::hash<{entry.cpp}>()(self);"], INT, source))
    if traits.copy and "__copy__" not in scope:
        ties, copy = Ties(borrowed=(0,) * traits.points), ["return tb::copy_of(self);"]
        scope.add(method("__copy__", [this], copy, Own(entry.path), source, ties=ties))
        memo = [Parameter("memo", OBJECT, kind="positional")]
        scope.add(method("__deepcopy__", [this, "py::handle"], copy, Own(entry.path), source, memo, ties=ties))


def _named(entry: Entry, methods: Sequence[cpp.Function], name: str, key: str) -> cpp.Function:
    found = next((m for m in methods if m.simple_name == name), None)
    if found is None:
        raise Skip(
            "bad-rule",
            f"`{key}` names `{name}`, which is no public method of `{entry.record.name}`",
            advice="correct the rule",
        )
    return found


def add_context_manager(scope: Scope, entry: Entry, methods: Sequence[cpp.Function]) -> list[cpp.Function]:
    rule, context = entry.rule.context_manager, scope.context
    assert rule
    enter = _named(entry, methods, rule.enter, "context_manager") if rule.enter else None
    exit_ = _named(entry, methods, rule.exit, "context_manager")

    def run(function: cpp.Function, arguments: str) -> str:
        call = f"self.{function.simple_name}({arguments})"
        return f"tb::without_gil([&] {{ {call}; }});" if context.rules.of(function).release_gil else f"{call};"

    this = f"{entry.cpp}& self"
    entering = [*([run(enter, "")] if enter else []), "return std::addressof(self);"]
    scope.add(method("__enter__", [this], entering, Own(entry.path), origin(enter or entry.record)))
    error = Plain("BaseException")
    types = {"exc_type": Plain("type", (error,)), "exc_value": error, "traceback": Plain("types.TracebackType")}
    parameters = [Parameter(name, union(type_, NONE), kind="positional") for name, type_ in types.items()]
    takes_flag = bool(exit_.parameters) and builtin_name(exit_.parameters[0].type) == "bool"
    handles = [this, "py::handle type" if takes_flag else "py::handle", "py::handle", "py::handle"]
    scope.add(
        method("__exit__", handles, [run(exit_, "!type.is_none()" * takes_flag)], NONE, origin(exit_), parameters)
    )
    if enter is None:
        return []
    context.report.bound(enter, (*scope.path, "__enter__"))
    context.report.bound(exit_, (*scope.path, "__exit__"))
    return [enter, exit_]


def add_pickling(scope: Scope, entry: Entry, methods: Sequence[cpp.Function]) -> str:
    """The class is made with no arguments, and then given its state. Returns a statement that finishes the job."""
    rule, context = entry.rule.pickle, scope.context
    assert rule
    functions = [_named(entry, methods, name, "pickle") for name in (rule.get, rule.set)]
    for name, function in zip(("__getstate__", "_set_state"), functions, strict=True):
        scope.add_overload(name, bind_call(context, function, Site(owner=entry)))
    reduced = 'return py::make_tuple(py::type::of(self), py::tuple(), self.attr("__getstate__")());'
    scope.add(
        method(
            "__reduce__", ["py::handle self"], [reduced], Plain("tuple", (OBJECT, Plain("..."))), origin(entry.record)
        )
    )
    # pybind11 would take a function that is defined under this name for a constructor.
    return 'tb::put(scope, "__setstate__", scope.attr("_set_state"));'


def add_tensor_export(scope: Scope, entry: Entry, function: cpp.Function) -> tuple[str, Needs]:
    """Declares the DLPack methods. Returns the statement that defines them."""
    needs = convert(scope.context, function.result).needs
    pair = Plain("tuple", (INT, INT))
    options = {"stream": INT, "max_version": pair, "dl_device": pair, "copy": BOOL}
    parameters = tuple(Parameter(name, union(type_, NONE), Value("None"), "keyword") for name, type_ in options.items())
    for name, overload in (
        ("__dlpack__", Overload(parameters=parameters, result=OBJECT)),
        ("__dlpack_device__", Overload(parameters=(), result=pair)),
    ):
        scope.add(Function(name=name, kind="method", overloads=(replace(overload, origin=origin(function)),)), function)
    scope.add(Attribute(name="__cuda_array_interface__", type=Plain("dict", (STR, OBJECT)), origin=origin(function)))
    return f"tb::export_tensor(tb::typed<{entry.cpp}>(scope), &{entry.cpp}::{function.simple_name});", needs


def add_integer_handle(scope: Scope, entry: Entry) -> None:
    opaque, source = f"tb::Opaque<{entry.cpp}>", origin(entry.record)
    address = "reinterpret_cast<std::uintptr_t>(&self)"
    parameters = [Parameter("address", INT)]
    scope.add(
        method(
            "__init__",
            [f"tb::New<{opaque}> self", "std::uintptr_t address"],
            ["self.refer_to(address);"],
            NONE,
            source,
            parameters,
        )
    )
    for name in ("__int__", "__hash__"):
        scope.add(method(name, [f"{opaque}& self"], [f"return {address};"], INT, source))
    equal = method(
        "__eq__",
        [f"{opaque}& self", f"{opaque}& other"],
        ["return &self == &other;"],
        BOOL,
        source,
        [Parameter("other", Own(entry.path), kind="positional")],
    )
    overload = equal.overloads[0]
    assert overload.glue
    scope.add(replace(equal, overloads=(replace(overload, glue=replace(overload.glue, role="operator")),)))
