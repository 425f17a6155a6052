"""Finds functions, classes and types by name, in the headers and in each implementation file.

This is not C++'s look-up: it gives all the overloads that it cannot tell apart, and each is taken as possible.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from treebind.analysis.bodies.kinds import NUMBER_KIND, UNKNOWN_KIND, VOID_KIND, Form, Kind, is_arithmetic
from treebind.analysis.bodies.library import library
from treebind.base.diagnostics import Location
from treebind.base.once import cached_property
from treebind.base.structs import replace
from treebind.front.parse import syntax as s
from treebind.front.resolve.scopes import Namespace
from treebind.front.resolve.unit import Unit
from treebind.model.types import Builtin

if TYPE_CHECKING:
    from treebind.front.implementation import Piece, Translation

_DEEPEST_ALIAS = 24
_Blocks = tuple[tuple[str, ...], ...]
"""The namespaces that each open brace began."""


class Entry(Struct, eq=False, dict=True):
    """One declaration."""

    syntax: s.Written
    scope: str
    """The qualified name of the namespace or class in which it is written."""
    locate: Callable[[int], Location]
    view: View
    """The translation unit in which its own names are looked up."""
    origin: object
    """The text that it is part of, which a translation unit includes or not."""
    is_private: bool = False
    """Whether only those that include it can link to it."""
    holder: Entry | None = None
    """The class in whose body it is written."""

    @cached_property
    def owner(self) -> Entry | None:
        """The class of which it is a member."""
        if self.syntax.qualifier is None:
            return self.holder
        return self.view.class_named("::".join(_names(self.syntax.qualifier)), self.scope)

    @cached_property
    def inner_scope(self) -> str:
        """Where the names in it are looked up."""
        if self.owner:
            return self.owner.name
        return _joined(self.scope, *_names(self.syntax.qualifier)) if self.syntax.qualifier else self.scope

    @cached_property
    def name(self) -> str:
        syntax = self.syntax
        is_unnamed = isinstance(syntax, s.TagSyntax) and (syntax.unnamed or not syntax.name)
        return _joined(self.inner_scope, getattr(syntax, "handle", "") if is_unnamed else syntax.name)

    @cached_property
    def placeholders(self) -> frozenset[str]:
        own = frozenset(parameter.name for parameter in self.syntax.head.template or ())
        return own | self.holder.placeholders if self.holder else own

    @cached_property
    def members(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for item in self.syntax.members if isinstance(self.syntax, s.ClassSyntax) else ():
            if isinstance(item, s.Written) and "friend" not in item.head.specifiers:
                member = Entry(item, self.name, self.locate, self.view, self.origin, self.is_private, self)
                if isinstance(item, s.ClassSyntax) and not item.name:
                    found |= member.members
                for name in _keys(item):
                    found.setdefault(name, []).append(member)
        return found

    @cached_property
    def lineage(self) -> list[Entry]:
        """A class, and then the bases that can be found."""
        found = [self]
        for each in found:
            for base in each.syntax.bases if isinstance(each.syntax, s.ClassSyntax) else ():
                parent = self.view.class_of(self.view.kind(base.type, each.inner_scope, each.placeholders))
                found += [parent] if parent and parent not in found and len(found) < 64 else []
        return found

    def member(self, name: str) -> list[Entry]:
        for each in self.lineage:
            if name in each.members:
                return each.members[name]
        return []

    @cached_property
    def function(self) -> s.FunctionSyntax:
        assert isinstance(self.syntax, s.FunctionSyntax)
        return self.syntax

    @cached_property
    def arity(self) -> range:
        """How many arguments a call of a function may have."""
        signature = self.function.signature
        least = sum(each.default is None and not each.pack for each in signature.parameters)
        takes_more = signature.variadic or any(each.pack for each in signature.parameters)
        return range(least, sys.maxsize if takes_more else len(signature.parameters) + 1)

    def kind_of(self, type_: s.TypeSyntax) -> Kind:
        return self.view.kind(type_, self.inner_scope, self.placeholders)

    @cached_property
    def parameters(self) -> tuple[Kind, ...]:
        kinds = (self.kind_of(parameter.type) for parameter in self.function.signature.parameters)
        return tuple(map(_as_parameter, kinds))

    @cached_property
    def kind(self) -> Kind:
        """A variable's type, or a function's result."""
        if isinstance(self.syntax, s.VariableSyntax):
            return self.kind_of(self.syntax.type)
        return self.kind_of(self.syntax.signature.result) if isinstance(self.syntax, s.FunctionSyntax) else NUMBER_KIND

    @cached_property
    def outline(self) -> object:
        return tuple(kind.outline for kind in self.parameters), self.function.signature.qualifiers

    @cached_property
    def is_virtual(self) -> bool:
        """Whether a call may reach an overrider."""
        if not self.owner or "final" in self.syntax.head.specifiers or getattr(self.owner.syntax, "final", False):
            return False
        alike = (other for each in self.owner.lineage for other in each.members.get(self.syntax.name, ()))
        return any(not other.syntax.head.specifiers.isdisjoint(("virtual", "override")) for other in alike)

    @cached_property
    def location(self) -> Location:
        return self.locate(self.syntax.row)


class View:
    """What one translation unit can see."""

    def __init__(self, catalog: Catalog, translation: Translation | None) -> None:
        self.catalog = catalog
        self.translation = translation
        self.origins: set[object] = set() if translation else {None}
        self._types: dict[tuple[str, str], Entry | None] = {}
        self._kinds: dict[object, Kind] = {}

    def visible(self, name: str) -> list[Entry]:
        return self.catalog.within(name, self.origins)

    def find(self, name: str, scope: str, wanted: Callable[[Entry], bool]) -> list[Entry]:
        """What a name means in the nearest scope that has it, or else in any namespace, as `using` could make it."""
        path, _, simple = name.rpartition("::")
        named = [entry for entry in self.visible(simple) if wanted(entry)]
        if path and (owner := self.class_named(path, scope)):
            return [*filter(wanted, owner.member(simple))] or [each for each in named if each.owner is owner]
        outer = scope
        while True:
            owner = self.class_named(outer, "") if outer and not path else None
            found = [*filter(wanted, owner.member(simple))] if owner else []
            if found := found or [entry for entry in named if entry.name == _joined(outer, name)]:
                return found
            if not outer:
                return [entry for entry in named if not entry.owner and f"::{entry.name}".endswith(f"::{name}")]
            outer = outer.rpartition("::")[0]

    def _type_named(self, name: str, scope: str) -> Entry | None:
        key = name, scope
        if key not in self._types:
            self._types[key] = None  # A base or a qualifier may lead back here.
            if not self.translation:
                self.catalog.unit.read_type_named(name.rpartition("::")[2])
            found = self.find(name, scope, lambda entry: isinstance(entry.syntax, s.TagSyntax | s.AliasSyntax))
            if found and not any(map(_is_definition, found)) and (owner := found[0].holder):
                found = [each for each in self.visible(found[0].syntax.name) if each.owner is owner] + found
            self._types[key] = max(found, key=_precedence, default=None)
        return self._types[key]

    def class_named(self, name: str, scope: str) -> Entry | None:
        entry = self._type_named(name, scope)
        if entry and isinstance(entry.syntax, s.AliasSyntax):
            kind = self.kind(entry.syntax.type, entry.inner_scope, entry.placeholders)
            entry = self._type_named(kind.name, "") if kind.form is Form.CLASS else None
        return entry if entry and isinstance(entry.syntax, s.ClassSyntax) and entry.syntax.defined else None

    def class_of(self, kind: Kind) -> Entry | None:
        return self.class_named(kind.name, "") if kind.form is Form.CLASS else None

    def kind(self, type_: s.TypeSyntax, scope: str, placeholders: frozenset[str], depth: int = 0) -> Kind:
        key = type_, scope, placeholders
        if key not in self._kinds:
            self._kinds[key] = UNKNOWN_KIND
            if depth < _DEEPEST_ALIAS:
                self._kinds[key] = self._kind(type_, scope, placeholders, depth + 1)
        return self._kinds[key]

    def _kind(self, type_: s.TypeSyntax, scope: str, placeholders: frozenset[str], depth: int) -> Kind:
        match type_:
            case Builtin(name=name):
                plain = {"void": VOID_KIND, "auto": UNKNOWN_KIND}.get(name) or Kind(Form.NUMBER, name)
                return replace(plain, is_const=type_.const)
            case s.Qualified():
                return replace(self.kind(type_.target, scope, placeholders, depth), is_const=type_.const)
            case s.PointerTo(owner=None) | s.ReferenceTo():
                form = Form.POINTER if isinstance(type_, s.PointerTo) else Form.REFERENCE
                return Kind(form, inner=(self.kind(type_.target, scope, placeholders, depth).referent,))
            case s.ArrayOf():
                length = int(type_.length[0]) if len(type_.length) == 1 and type_.length[0].isdecimal() else None
                return Kind(Form.ARRAY, inner=(self.kind(type_.target, scope, placeholders, depth),), length=length)
            case s.Signature():
                return Kind(Form.FUNCTION)
            case s.Name(origin=None) if type_.parts:
                return self._named_kind(type_, scope, placeholders, depth)
        return UNKNOWN_KIND

    def _named_kind(self, type_: s.Name, scope: str, placeholders: frozenset[str], depth: int) -> Kind:
        names = _names(type_)
        name, simple = "::".join(names), names[-1]
        if is_arithmetic(simple):
            return Kind(Form.NUMBER, simple)
        entry = None if names[0] == "std" or names[0] in placeholders else self._type_named(name, scope)
        if entry is None:
            if simple in library().forms and (names[0] == "std" or len(names) == 1) and name not in placeholders:
                written = (each.type for each in type_.parts[-1].arguments or () if each.type)
                inner = tuple(self.kind(each, scope, placeholders, depth) for each in written)
                return Kind(library().forms[simple], simple, inner)
            return Kind(Form.CLASS if type_.key in ("struct", "union", "class") else Form.UNKNOWN, name)
        if isinstance(entry.syntax, s.AliasSyntax):
            if isinstance(target := entry.syntax.type, s.Name) and _names(target) == [simple] and target.key != "enum":
                return Kind(Form.CLASS, entry.name)
            return self.kind(entry.syntax.type, entry.inner_scope, entry.placeholders, depth)
        return Kind(Form.NUMBER if isinstance(entry.syntax, s.EnumSyntax) else Form.CLASS, entry.name)


class Catalog:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.headers = View(self, None)
        self._entries: dict[str, dict[object, list[Entry]]] = {}
        self._entered = 0
        self._after: dict[tuple[Piece, _Blocks], _Blocks] = {}
        self._definitions: dict[tuple[Entry, View], list[Entry]] = {}
        for translation in unit.translations:
            view = View(self, translation)
            blocks: _Blocks = ()
            for piece in translation.pieces:
                origin = piece, blocks
                if origin not in self._after:
                    self._after[origin] = self._enter_piece(piece, blocks, view)
                view.origins.add(origin)
                blocks = self._after[origin]

    def _enter_piece(self, piece: Piece, before: _Blocks, view: View) -> _Blocks:
        blocks = before
        for item in piece.parsed.items:
            if isinstance(item, s.Open):
                blocks = (*blocks, tuple(name for name, _ in item.namespaces))
            elif isinstance(item, s.Close):
                blocks = blocks[:-1]
            elif isinstance(item, s.Written):
                names = [name for block in blocks for name in block]
                is_private = "" in names or "static" in item.head.specifiers
                self._enter(Entry(item, _joined(*names), piece.locate, view, (piece, before), is_private))
        return blocks

    def _enter(self, entry: Entry) -> None:
        for name in _keys(entry.syntax):
            self._entries.setdefault(name, {}).setdefault(entry.origin, []).append(entry)

    def _by_origin(self, name: str) -> dict[object, list[Entry]]:
        loaded = self.unit.loaded
        for entity in loaded[self._entered :]:
            is_anonymous = isinstance(entity.scope, Namespace) and entity.scope.anonymous
            is_private = is_anonymous or "static" in entity.syntax.head.specifiers
            self._enter(Entry(entity.syntax, entity.scope.name, entity.fragment.locate, self.headers, None, is_private))
        self._entered = len(loaded)
        return self._entries.get(name, {})

    def within(self, name: str, origins: set[object]) -> list[Entry]:
        return [entry for origin, entries in self._by_origin(name).items() if origin in origins for entry in entries]

    def everywhere(self, name: str) -> Iterator[Entry]:
        return (entry for entries in self._by_origin(name).values() for entry in entries)

    def mentioning(self, name: str) -> Iterator[Entry]:
        """The functions of the implementation files whose bodies have a name in them."""
        entries = (entry for named in self._entries.values() for each in named.values() for entry in each)
        for entry in [each for each in entries if each.view.translation and isinstance(each.syntax, s.FunctionSyntax)]:
            if entry.function.body and name in entry.function.body.words:
                yield entry

    def definitions(self, declared: Entry, view: View) -> list[Entry]:
        """The bodies that a call of a declared function may run."""
        if declared.function.body:
            return [declared]
        if (declared, view) not in self._definitions:
            name = declared.syntax.name
            found = _defining(declared, view.visible(name))
            if not found and not (declared.is_private and not declared.owner):
                found = _defining(declared, (each for each in self.everywhere(name) if not each.is_private))
                # Of the files for several platforms, the one whose includes are here is the one that is built.
                fewest = min(map(_missing_includes, found), default=0)
                found = [each for each in found if _missing_includes(each) == fewest]
            self._definitions[declared, view] = found
        return self._definitions[declared, view]


def _defining(declared: Entry, entries: Iterable[Entry]) -> list[Entry]:
    def is_compatible(entry: Entry) -> bool:
        """One side may not know a typedef that the other does. C has no overloads to confuse."""
        is_c = entry.view.translation is not None and entry.view.translation.path.endswith(".c")
        pairs = zip(declared.parameters, entry.parameters, strict=True)
        is_alike = all(a.outline == b.outline or _is_vague(a) != _is_vague(b) for a, b in pairs)
        return is_c or (is_alike and entry.function.signature.qualifiers == declared.function.signature.qualifiers)

    found = [
        entry
        for entry in entries
        if isinstance(entry.syntax, s.FunctionSyntax) and entry.syntax.body and entry.name == declared.name
        if len(entry.parameters) == len(declared.parameters)
    ]
    return [entry for entry in found if entry.outline == declared.outline] or [*filter(is_compatible, found)]


def _is_vague(kind: Kind) -> bool:
    return kind.form is Form.UNKNOWN or any(map(_is_vague, kind.inner))


def _missing_includes(entry: Entry) -> int:
    return entry.view.translation.missing_includes if entry.view.translation else 0


def _as_parameter(kind: Kind) -> Kind:
    if kind.form is Form.ARRAY:
        return Kind(Form.POINTER, inner=kind.inner)
    return Kind(Form.POINTER, inner=(kind,)) if kind.form is Form.FUNCTION else kind


def _keys(item: s.Written) -> list[str]:
    if isinstance(item, s.Unread | s.UsingSyntax):
        return []
    if isinstance(item, s.TagSyntax):
        return [name for name in ("" if item.unnamed else item.name, item.handle) if name]
    return [item.name]


def _is_definition(entry: Entry) -> bool:
    return isinstance(entry.syntax, s.TagSyntax) and entry.syntax.defined


def _precedence(entry: Entry) -> tuple[bool, bool, bool]:
    return _is_definition(entry), isinstance(entry.syntax, s.AliasSyntax), entry.syntax.arguments is None


def _names(name: s.Name) -> list[str]:
    return [part.name for part in name.parts]


def _joined(*names: str) -> str:
    return "::".join(filter(None, names))
