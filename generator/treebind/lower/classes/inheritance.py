"""What a Python class has of its C++ bases.

A public base that is bound is a Python base. The public members of any other public base are bound on the derived
class itself, as are those that a using-declaration names.
"""

from treebind.analysis.c_structs import repeated_base
from treebind.analysis.hierarchy import functions_of
from treebind.analysis.traits import self_parameter
from treebind.base.structs import replace
from treebind.lower.classes.container_bases import container_members
from treebind.lower.context import Context
from treebind.lower.registry import Entry
from treebind.model.declarations import Declaration, Enum, Function, Record, Unreadable, Using, Variable
from treebind.model.queries import signature_identity, type_arguments
from treebind.model.types import Named, unqualified


def python_bases(context: Context, record: Record, kinds: tuple[str, ...] = ("class",)) -> list[Entry]:
    """The nearest bound public bases. One that C++ could reach by two paths is ambiguous, and is left out."""
    classes = (entry for entry in context.types.entries.values() if entry.kind == "class")
    if repeated := repeated_base(context.model, record, (entry.record for entry in classes)):
        return [entry for entry in [context.types.get(repeated.as_type)] if entry]
    found: list[Entry] = []
    for base, parent in context.hierarchy.bases(record):
        entry = context.types.get(parent.as_type)
        if base.access == "public":
            found += [entry] if entry and entry.kind in kinds else python_bases(context, parent, kinds)
    ancestors = [(base, context.types.key(parent.as_type)) for base, parent in context.hierarchy.ancestors(record)]
    inherited = {
        context.types.key(p.as_type)
        for entry in found
        for _, p in context.hierarchy.ancestors(entry.record, public=True)
    }
    return [
        entry
        for entry in {each.key: each for each in found}.values()
        if entry.key not in inherited
        and (paths := [base for base, key in ancestors if key == entry.key])
        and (len(paths) == 1 or all(base.virtual for base in paths))
    ]


def is_mixin(context: Context, entry: Entry) -> bool:
    """Whether it is an instance for a class that derives from it, and so takes itself for one."""
    named = (unqualified(argument) for argument in type_arguments(entry.type))
    records = (context.model.record(each) for each in named if isinstance(each, Named) and each.kind == "class")
    lineages = (context.hierarchy.ancestors(record) for record in records if record)
    return any(context.types.key(parent.as_type) == entry.key for lineage in lineages for _, parent in lineage)


def has_offset_base(context: Context, record: Record) -> bool:
    """Whether a base may start anywhere but at the object's own address."""
    lineage = [record, *(parent for _, parent in context.hierarchy.ancestors(record))]
    kinds = {context.hierarchy.is_polymorphic(each) for each in lineage}
    return len(kinds) > 1 or any(len(each.bases) > 1 or any(base.virtual for base in each.bases) for each in lineage)


def members_of(context: Context, record: Record) -> list[Declaration]:
    """The public members to bind: the class's own, then those that Python would not find in a base."""
    own = [member for member in record.members if member.access == "public" or isinstance(member, Unreadable)]
    members: list[Declaration] = [member for member in own if not isinstance(member, Using)]
    declared = {signature_identity(member) for member in record.members if isinstance(member, Function)}
    for using in (member for member in record.members if isinstance(member, Using)):
        if using.access == "public" or using.constructors:
            members += [
                m
                for m in _used(context, record, using)
                if not isinstance(m, Function) or signature_identity(m) not in declared
            ]
    hidden = {member.simple_name for member in record.members}
    members += (member for member in container_members(context, record) if member.simple_name not in hidden)
    inherited = [
        [m for m in members_of(context, parent) if _is_inheritable(m) and m.simple_name not in hidden]
        for base, parent in context.hierarchy.bases(record)
        if base.access == "public" and not _is_bound(context, parent)
    ]
    by_hand = [parent for base, parent in context.hierarchy.bases(record) if base.access == "public"]
    by_hand = [parent for parent in by_hand if (entry := context.types.get(parent.as_type)) and entry.by_hand]
    members += (method for parent in by_hand for method in _virtuals_of(context, parent, hidden))
    names = [{member.simple_name for member in each} for each in inherited]
    names += [
        _all_names(context, parent) for _, parent in context.hierarchy.bases(record) if _is_bound(context, parent)
    ]
    return members + [m for each in inherited for m in each if sum(m.simple_name in other for other in names) == 1]


def _virtuals_of(context: Context, record: Record, hidden: set[str]) -> list[Function]:
    """With their overloads. Through a hand-written binding, `super()` would come back to Python's override."""
    names = {virtual.function.simple_name for virtual in context.hierarchy.virtuals(record).values()} - hidden
    methods: list[Function] = []
    for each in (record, *(parent for _, parent in context.hierarchy.ancestors(record, public=True))):
        methods += (f for f in functions_of(each, "method") if f.simple_name in names and f.access == "public")
        names -= {member.simple_name for member in each.members}
    return methods


def _is_bound(context: Context, record: Record) -> bool:
    entry = context.types.get(record.as_type)
    return entry is not None and entry.kind == "class"


def _all_names(context: Context, record: Record) -> set[str]:
    lineage = [record, *(parent for _, parent in context.hierarchy.ancestors(record))]
    return {member.simple_name for each in lineage for member in each.members}


def _is_inheritable(member: Declaration) -> bool:
    is_method = (
        isinstance(member, Function) and member.kind in ("method", "conversion") and member.simple_name != "operator="
    )
    return is_method or isinstance(member, Variable) or (isinstance(member, Enum) and member.unnamed)


def _used(context: Context, record: Record, using: Using) -> list[Declaration]:
    source = unqualified(using.source) if using.source else None
    parent = context.model.record(source) if isinstance(source, Named) and source.kind == "class" else None
    if parent is None:
        return []
    if using.constructors:
        inherited = [
            c for m in parent.members if isinstance(m, Using) and m.constructors for c in _used(context, parent, m)
        ]
        constructors = [c for c in (*functions_of(parent, "constructor"), *inherited) if isinstance(c, Function)]
        usable = [c for c in constructors if c.access == "public" and c.parameters and not self_parameter(c, parent)]
        return [
            replace(c, name=f"{record.name}::{record.simple_name}", scope=record.name, location=using.location)
            for c in usable
        ]
    name = (
        using.target.rpartition("::")[2]
        if "operator" not in using.target
        else using.target[using.target.rindex("operator") :]
    )
    for each in (parent, *(ancestor for _, ancestor in context.hierarchy.ancestors(parent))):
        if found := [m for m in each.members if m.simple_name == name and m.access != "private" and _is_inheritable(m)]:
            return [replace(member, access="public") for member in found]
    return []
