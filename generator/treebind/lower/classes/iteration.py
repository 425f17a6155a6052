"""`begin` and `end`, or else a checked subscript, as `__iter__`."""

from collections.abc import Sequence

from treebind.analysis.hierarchy import functions_of
from treebind.lower.calls.binding import check_callable
from treebind.lower.calls.borrowing import constancy, item_in
from treebind.lower.calls.results import as_output, reference_to
from treebind.lower.calls.steps import Output
from treebind.lower.classes.operators import is_size
from treebind.lower.classes.protocols import PYTHON_SELF, UNUSED, method, nullary, returning, self_of
from treebind.lower.context import Context
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip
from treebind.lower.types.choice import convert
from treebind.model import declarations as cpp
from treebind.model.queries import INTEGERS, builtin_name, referent, std_name, symbol_of, type_arguments
from treebind.model.types import Named, Pointer, Reference, Type, is_const, qualified, unaliased, unqualified
from treebind.plan import expressions as x
from treebind.plan.actions import Body
from treebind.plan.members import POSITION, Iterate
from treebind.plan.ties import Flag, Ties
from treebind.plan.types import Needs
from treebind.rules.rulebook import NO_RULE
from treebind.surface.types import INT, OBJECT, Plain


def add_iteration(scope: Scope, entry: Entry, methods: Sequence[cpp.Function]) -> list[cpp.Function]:
    """Adds `__iter__` and `__len__`. Returns the methods that they replace."""
    context = scope.context
    begins, ends = nullary(methods, "begin"), nullary(methods, "end")
    if not begins or not ends:
        begins, ends = (_free_functions(context, entry, name) for name in ("begin", "end"))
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
    ties = _ties(context, entry, begins[0]) if output.borrows else Ties()
    body = Body((PYTHON_SELF,), (Iterate(entry.absolute, ties, output.expression),))
    iterator = Plain("collections.abc.Iterator", (output.type,))
    scope.add(method(scope, "__iter__", body, iterator, origin(begins[0]), needs=needs), *begins, *ends)
    if sizes := [
        size for size in (*nullary(methods, "size"), *filter(is_size, methods)) if builtin_name(size.result) in INTEGERS
    ]:
        length = returning(self_of(entry), x.Invoke(x.Function("size", on=x.SELF)))
        scope.add(method(scope, "__len__", length, INT, origin(sizes[0])))
    return [*begins, *ends]


def add_iteration_by_index(scope: Scope) -> None:
    """An index that is checked raises at the end, which is all that Python needs to iterate."""
    subscripts = [binding for name, binding in scope.bindings() if name == "__getitem__"]
    for binding in subscripts if "__iter__" not in scope else ():
        function, bound = binding.function, binding.bound
        if bound is None:
            continue
        iterator = Plain("collections.abc.Iterator", (binding.overload.result,))
        scope.add(
            method(scope, "__iter__", returning(PYTHON_SELF, x.Give("by_index", x.SELF)), iterator, origin(function))
        )
        if isinstance(bound, x.Known) and "__len__" not in scope:
            scope.add(method(scope, "__len__", returning(UNUSED, bound), INT, origin(function)))
        return


def _ties(context: Context, entry: Entry, begin: cpp.Function) -> Ties:
    """An item lies in the container, unless it is a pointer or a handle, which may lead anywhere."""
    type_ = _dereferenced(context, unqualified(referent(begin.result)))
    found = item_in(context, type_) if type_ else None
    if type_ is None or found is None:
        return Ties(borrowed=(0,))
    flags = constancy(type_) | frozenset[Flag](["like_self"]) if found[0].complete else frozenset[Flag]()
    storage = context.lending.holding(entry.record, found[0]).storage
    if isinstance(unaliased(referent(found[1])), Pointer) or context.traits.of_record(found[0]).is_handle:
        return Ties(borrowed=(0,), storage=storage, flags=flags - {"like_self"})
    is_hidden = storage == "fixed" and context.lending.is_hidden(entry.record)
    return Ties(borrowed=(0,), reach="inside", storage="movable" if is_hidden else storage, flags=flags)


def _free_functions(context: Context, entry: Entry, name: str) -> list[cpp.Function]:
    """Those that a range-based `for` would find by their argument, the non-const one first."""
    candidates = (*entry.record.friends, *context.range_functions)
    found = [
        function
        for function in candidates
        if function.simple_name == name and function.scope == entry.record.scope and function.template is None
        if [unqualified(referent(parameter.type)) for parameter in function.parameters] == [entry.type]
        if isinstance(declared := unaliased(function.parameters[0].type), Reference) and not declared.rvalue
    ]
    return sorted(found, key=lambda function: is_const(referent(function.parameters[0].type)))


def _item(context: Context, iterator: Type) -> tuple[Output, Needs] | None:
    """What an iterator yields, or None if it is no iterator. Handles are copied: many live in the iterator."""
    type_ = _dereferenced(context, unqualified(referent(iterator)))
    if type_ is None:
        return None
    item = x.Target(POSITION)
    if builtin_name(referent(type_)) == "auto":
        return Output(x.Give("referred", item), OBJECT, borrows=True), frozenset()
    target = referent(type_)
    conversion = convert(context, target)
    traits = context.traits.of(unqualified(target))
    if conversion.category == "scalar" or (conversion.category == "object" and traits.is_handle and traits.copy):
        copy = x.Converted("static", item, conversion.type)
        return as_output(context, target, conversion, copy), conversion.needs
    if isinstance(unaliased(type_), Reference):
        return reference_to(context, NO_RULE, target, item, copies=False)[1], conversion.needs
    return as_output(context, target, conversion, item), conversion.needs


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
            item = Named("std::pair", (qualified(arguments[0], True), *arguments[1:2]), "std")
            return Reference(item) if len(arguments) > 1 else None
        return Reference(arguments[0])
    record = context.model.record(iterator)
    records = [record, *(parent for _, parent in context.hierarchy.ancestors(record, public=True))] if record else []
    methods = [m for each in records for m in functions_of(each, "method") if m.access == "public"]
    if not any(symbol_of(m) == "++" for m in methods):
        return None
    return next((m.result for m in nullary(methods, "operator*")), None)
