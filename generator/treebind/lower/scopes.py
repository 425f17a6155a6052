"""Collects the members of one Python module or class, and settles who gets each name."""

from collections.abc import Iterator
from contextlib import contextmanager

from treebind.base.structs import replace
from treebind.lower.calls.binding import Binding
from treebind.lower.calls.overloads import resolve_overloads
from treebind.lower.context import Context
from treebind.lower.namespaces import Path
from treebind.lower.skip import Skip
from treebind.model.declarations import Declared
from treebind.surface.items import Attribute, Function, Item, Origin, Overload


class Scope:
    """Types have first claim on a name, and then whatever is added first."""

    def __init__(self, context: Context, path: Path) -> None:
        self.context, self.path = context, path
        self._members: dict[str, Item | list[Binding]] = {}
        self._functions: dict[tuple[str, int], Function | None] = {}
        self._widened: Overload | None = None
        self.submodules: set[str] = set()
        self.instance = ""
        """The key of the class, if the compiler has the last word on its members."""

    def __contains__(self, name: str) -> bool:
        return name in self._members

    @contextmanager
    def reporting(self, declaration: Declared) -> Iterator[None]:
        """Reports the declaration as skipped if the block raises `Skip`."""
        try:
            yield
        except Skip as skip:
            self.context.report.skipped(declaration, self.context.objective_c.explained(declaration, skip))

    def add(self, item: Item, *declarations: Declared) -> None:
        self._claim(item.name, is_taken=item.name in self._members)
        try:
            item = self._within_instance(item)
        except Skip as skip:
            for declaration in declarations:
                self.context.report.skipped(declaration, skip)
            return
        self._members[item.name] = item
        for declaration in declarations:
            self.context.report.bound(declaration, (*self.path, item.name))

    def _within_instance(self, item: Item) -> Item:
        """What is made up from a class or a method is told apart by its name, so that a compile error finds it."""

        def marked(source: Origin) -> Origin:
            return self.context.within(
                self.instance, replace(source, signature=f"{source.signature} {item.name}".strip())
            )

        if self.instance and isinstance(item, Function):
            overloads = (replace(each, origin=each.origin and marked(each.origin)) for each in item.overloads)
            return replace(item, overloads=tuple(overloads))
        if self.instance and isinstance(item, Attribute) and item.origin:
            return replace(item, origin=marked(item.origin))
        return item

    def attribute_of(self, variable: Declared) -> Attribute | None:
        attributes = (each for each in self._members.values() if isinstance(each, Attribute))
        return next((each for each in attributes if each.origin and each.origin.name == variable.name), None)

    def default_constructor(self) -> Binding | None:
        bindings = self._members.get("__init__")
        return next((each for each in bindings if not each.steps), None) if isinstance(bindings, list) else None

    def widen_default_constructor(self, overload: Overload) -> None:
        self._widened = overload

    def add_overload(self, name: str, binding: Binding) -> None:
        bindings = self._members.get(name, [])
        self._claim(name, is_taken=not isinstance(bindings, list))
        assert isinstance(bindings, list)
        # Functions of different C++ names become overloads only where a rule says so.
        rule = self.context.rules.of(binding.function)
        renamed = rule.rename or rule.method or name.startswith("__")
        if bindings and not renamed and bindings[0].function.simple_name != binding.function.simple_name:
            earlier = self.context.rules.of(bindings[0].function)
            self._claim(name, is_taken=not (earlier.rename or earlier.method))
        self._members[name] = [*bindings, binding]

    def bindings(self) -> Iterator[tuple[str, Binding]]:
        """Each with the name of its function."""
        return ((name, each) for name, found in self._members.items() if isinstance(found, list) for each in found)

    def _claim(self, name: str, is_taken: bool) -> None:
        if is_taken or name in self.submodules or self.context.types.is_type_name((*self.path, name)):
            raise Skip("name-collision", f"something else is named `{name}`", f'rename = "{name}_"')

    def finish(self) -> list[Item]:
        items = (
            self._resolved(name, member) if isinstance(member, list) else member
            for name, member in self._members.items()
        )
        return [self._with_widened(item) for item in items if item]

    def _resolved(self, name: str, bindings: list[Binding]) -> Function | None:
        """A scope may be finished again once more is in it. Overloads are only ever added."""
        key = name, len(bindings)
        if key not in self._functions:
            self._functions[key] = resolve_overloads(self.context, (*self.path, name), bindings)[0]
        return self._functions[key]

    def _with_widened(self, item: Item) -> Item:
        """It takes any arguments and checks them later, so it comes last."""
        if not self._widened or item.name != "__init__" or not isinstance(item, Function):
            return item
        return replace(item, overloads=(*(each for each in item.overloads if each.parameters), self._widened))
