"""Exception classes. Public fields and constant accessors are copied into the Python exception when it is raised."""

from treebind.analysis.hierarchy import functions_of
from treebind.lower.calls.results import given
from treebind.lower.context import Context, StatusException
from treebind.lower.naming import python_name
from treebind.lower.registry import Entry
from treebind.lower.report import origin
from treebind.lower.scopes import Scope
from treebind.lower.skip import Skip, needless
from treebind.lower.types.choice import convert
from treebind.lower.types.exception_bases import builtin_base, is_text, message_accessor
from treebind.model.declarations import Function, Record, Using, Variable
from treebind.model.queries import referent
from treebind.model.types import Named, Type, unqualified
from treebind.plan import expressions as x
from treebind.plan.exceptions import ERROR, ExceptionPlan, Translation
from treebind.surface.items import Attribute, Class
from treebind.surface.types import INT, STR, Own, Plain

_BUILTIN_ATTRIBUTES = frozenset({"args", "add_note", "with_traceback"})


def _bound_bases(context: Context, record: Record) -> list[Entry]:
    """The nearest bound exceptions above a class."""
    found: dict[str, Entry] = {}
    for base, parent in context.hierarchy.bases(record):
        entry = context.types.get(parent.as_type)
        nearest = [entry] if entry and entry.kind == "exception" else _bound_bases(context, parent)
        found |= {each.key: each for each in nearest if base.access == "public"}
    return list(found.values())


def lower_exception(context: Context, entry: Entry, scope: Scope) -> Class:
    record, parents = entry.record, _bound_bases(context, entry.record)
    builtin = builtin_base(context, record)
    is_inherited = parents and (not builtin or builtin in [builtin_base(context, each.record) for each in parents])
    last_base = None if is_inherited else builtin or "RuntimeError"
    accessor = None if builtin else message_accessor(context, record)
    copied: dict[str, x.Expression] = {}
    needs: set[str] = set()
    for each in (record, *(parent for _, parent in context.hierarchy.ancestors(record, public=True))):
        is_own = each is record or not context.types.get(each.as_type)
        for member in each.members:
            if isinstance(member, Function | Variable) and member.access == "public":
                with scope.reporting(member):
                    if attribute := _attribute(context, entry, member, copied, needs):
                        scope.add(attribute, member) if is_own else None
    message = x.Invoke(x.Function(accessor.simple_name if accessor else "what", on=ERROR))
    plan = ExceptionPlan(
        type=entry.absolute,
        bases=tuple(parent.absolute for parent in parents),
        builtin_base=last_base,
        translation=Translation(message, tuple(copied.items()), _takes_a_message(context, record)),
        needs=frozenset(needs | {entry.key, *(parent.key for parent in parents)}),
    )
    context.report.bound(record, entry.path)
    return Class(
        name=entry.path[-1],
        kind="exception",
        bases=(*(Own(parent.path) for parent in parents), *([Plain(last_base)] if last_base else [])),
        doc=record.doc.text,
        deprecated=record.deprecated,
        origin=origin(record),
        plan=context.plans.add(plan),
    )


def _attribute(
    context: Context, entry: Entry, member: Function | Variable, copied: dict[str, x.Expression], needs: set[str]
) -> Attribute | None:
    name = python_name(member.simple_name, context.admit(member), context.settings)
    if isinstance(member, Function):
        if member.kind in ("constructor", "destructor") or member.simple_name == "what":
            context.report.bound(member, entry.path)
            return None
        if member.simple_name == "operator=":
            raise needless("no-counterpart", "Python assigns by reference")
        if member.parameters or not member.const or member.template or member.deleted or member.kind != "method":
            raise Skip("exception-member", "a Python exception has only the fields and constant accessors")
    if member.static or name in _BUILTIN_ATTRIBUTES or name in copied:
        raise Skip("exception-member", "a Python exception cannot have this attribute", f'rename = "{name}_"')
    type_ = referent(member.result if isinstance(member, Function) else member.type)
    conversion = convert(context, type_)
    if not context.traits.of(type_).copy or (
        conversion.borrows and not is_text(type_) and not _keeps_targets(context, type_)
    ):
        raise Skip("exception-member", "its value would not outlive the C++ exception")
    python = given(conversion, type_)
    value = (
        x.Invoke(x.Function(member.simple_name, on=ERROR))
        if isinstance(member, Function)
        else x.Field(ERROR, member.simple_name)
    )
    copied[name] = x.applied(conversion.cast, value)
    needs |= conversion.needs
    return Attribute(name=name, type=python, accepts=python, doc=member.doc.text, origin=origin(member))


def _keeps_targets(context: Context, type_: Type) -> bool:
    """Whether every pointer in a class is inside a field with a destructor, such as a library's own smart pointer."""
    named = unqualified(type_)
    record = context.model.record(named) if isinstance(named, Named) and named.kind == "class" else None
    if record is None or record.bases:
        return False
    fields = (each.type for each in record.fields)
    return context.traits.of_record(record).has_destructor or all(
        _keeps_targets(context, each) for each in fields if context.traits.of(each).points
    )


def _takes_a_message(context: Context, record: Record) -> bool:
    """Whether C++ can be thrown one when Python raises it."""
    if not context.traits.of_record(record).copy:
        return False
    for constructor in functions_of(record, "constructor"):
        parameters = constructor.parameters
        is_usable = constructor.access == "public" and not constructor.deleted and constructor.template is None
        # A class that only points to its message would outlive it.
        if is_usable and parameters and is_text(parameters[0].type) and all(p.default for p in parameters[1:]):
            return not context.traits.of_record(record).points_to_data
    if not any(isinstance(member, Using) and member.constructors for member in record.members):
        return False
    parents = [parent for _, parent in context.hierarchy.bases(record)]
    return (
        _takes_a_message(context, parents[0])
        if parents
        else not any("system_error" in str(b.type) for b in record.bases)
    )


def lower_status(context: Context, key: str, status: StatusException) -> Class:
    attributes = [
        Attribute(name=name, type=type_, accepts=type_)
        for name, type_ in (("code", INT), ("name", STR))
        if name in status.attributes
    ]
    return Class(
        name=status.name,
        kind="exception",
        bases=(Plain("RuntimeError"),),
        members=tuple(attributes),
        doc="A call reported a failure.",
        plan=context.plans.add(ExceptionPlan(type=status.tag, builtin_base="RuntimeError", needs=frozenset({key}))),
    )
