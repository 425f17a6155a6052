"""Matches rules to declarations: the built-in ones, then a declaration's own comment, then the configuration."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase, translate

from msgspec import Struct, field

from treebind.base.diagnostics import Diagnostics
from treebind.base.once import OncePer, once_each
from treebind.base.structs import replace
from treebind.config.convert import suggestion
from treebind.config.doc_rules import parse_doc_rule
from treebind.config.load import builtin_rules
from treebind.config.rules import Rule
from treebind.model.declarations import Declared, Function
from treebind.model.queries import alias_names, identity
from treebind.model.spelling import spell
from treebind.model.types import Aliased, Named, Pointer, Reference, Type, is_const, unaliased
from treebind.model.unit import Model
from treebind.rules import fitness

NO_RULE = Rule()
_KEYS = tuple(key for key in Rule.__struct_fields__ if key not in ("match", "optional", "declared_in", "location"))
_INHERITED = ("exclude", "include", "naming", "strip_prefix", "shared")
"""Keys that a rule on a namespace or class passes to what is inside it."""
_OF_TYPES = ("status", "caster", "address", "bytes", "rename", "exclude", "include")
"""Keys that a glob never gives to a type in a signature, since the glob was written for declarations."""


def parameter_name(function: Function, index: int) -> str:
    return function.parameters[index].name or f"arg{index}"


def lists(names: "tuple[str, ...] | bool | None", name: str) -> bool:
    return isinstance(names, tuple) and any(fnmatchcase(name, pattern) for pattern in names)


class _Pattern(Struct):
    text: str
    name: str
    glob: re.Pattern[str] | None
    parameters: list[str] | None
    used: bool = False

    @staticmethod
    def read(text: str) -> "_Pattern":
        name, parameters = text.strip().removeprefix("::"), None
        if found := re.fullmatch(r"(.*?operator\(\)|(?!.*operator\(\))[^(]*?)\s*\((.*)\)", name):
            name = found[1]
            parameters = [_squeezed(item) for item in re.split(r",(?![^<(]*[>)])", found[2]) if item.strip()]
        is_glob = any(mark in re.sub(r"operator(\[\]|\*=?)$", "", name) for mark in "*?[")
        return _Pattern(text, name, re.compile(translate(name)) if is_glob else None, parameters)

    def matches(self, names: Iterable[str], declaration: Declared | None = None) -> bool:
        if not any(self.glob.match(name) if self.glob else name == self.name for name in names):
            return False
        if self.parameters is None:
            return True
        if not isinstance(declaration, Function) or len(self.parameters) != len(declaration.parameters):
            return False
        pairs = zip(self.parameters, declaration.parameters, strict=True)
        return all(text == "*" or text in _spellings(parameter.type) for text, parameter in pairs)


def _squeezed(text: str) -> str:
    """Without spaces and scopes, so that a pattern may spell a type as the header does."""
    return re.sub(r"(\w+)?::|\s", "", text)


def _spellings(type_: Type) -> set[str]:
    def as_written(part: Type) -> str:
        if isinstance(part, Aliased):
            return "const " * is_const(part) + part.name
        if isinstance(part, Pointer | Reference):
            return as_written(part.target) + ("*" if isinstance(part, Pointer) else "&" * (1 + part.rvalue))
        return spell(part)

    return {_squeezed(text) for text in (spell(type_), identity(type_), as_written(type_))}


class _Entry(Struct):
    rule: Rule
    values: dict[str, object]
    patterns: list[_Pattern]
    inherited: dict[str, object]
    any_name: re.Pattern[str]
    """Matches whatever name one of the patterns does, and so rules most entries out at once."""
    unseen_parameters: set[str] = field(default_factory=set)
    idle_keys: set[str] = field(default_factory=set)
    """Those that could act on nothing that it has matched so far."""

    @staticmethod
    def of(rule: Rule) -> "_Entry":
        values = {key: value for key in _KEYS if (value := getattr(rule, key)) is not None}
        if rule.include is not None:
            values.setdefault("exclude", not rule.include)
        patterns = [_Pattern.read(text) for text in rule.match]
        inherited = {key: values[key] for key in _INHERITED if key in values}
        any_name = re.compile("|".join(p.glob.pattern if p.glob else re.escape(p.name) for p in patterns))
        return _Entry(
            rule, values, patterns, inherited, any_name, set(_parameters_named(rule)), fitness.checked_keys(rule)
        )

    def see(self, declarations: Iterable[Declared]) -> None:
        for declaration in declarations if self.idle_keys else ():
            self.idle_keys = {key for key in self.idle_keys if not fitness.fits(key, declaration, self.rule)}


def _reaches(rule: Rule, file: str) -> bool:
    return rule.declared_in is None or lists(rule.declared_in, os.path.basename(file))


def _parameters_named(rule: Rule) -> Iterator[str]:
    for names in (rule.input, rule.output, rule.inout, rule.nullable, rule.consumes, rule.keep_alive, rule.address):
        yield from (name for name in names if name != "return") if isinstance(names, tuple) else ()
    yield from rule.device if isinstance(rule.device, tuple) else ()
    yield from rule.fixed or ()
    yield from rule.convert or ()
    yield from filter(None, [rule.keyword_only])
    yield from (name for name in rule.contract or () if name not in ("return", "self"))
    for name, length in (rule.array or {}).items():
        lengths = (each for each in (length if isinstance(length, tuple) else (length,)) if isinstance(each, str))
        yield from {name, *filter(str.isidentifier, lengths)} - {"return", "one", "many", "terminated"}


class Rulebook:
    def __init__(self, model: Model, rules: Iterable[Rule]) -> None:
        self._model = model
        self._builtin = builtin_rules()
        self._builtin_entries: dict[int, _Entry] = {}
        """By position. Most are for headers that a run never meets, so each is made when one is met."""
        self._configured = [_Entry.of(rule) for rule in rules]
        self._general: list[int] = []
        self._by_exact_name: dict[str, list[int]] = {}
        """The positions of the configured rules that only name things in full. There may be one for every function."""
        for position, entry in enumerate(self._configured):
            if entry.inherited or not entry.patterns or any(pattern.glob for pattern in entry.patterns):
                self._general.append(position)
            else:
                for pattern in entry.patterns:
                    self._by_exact_name.setdefault(pattern.name, []).append(position)
        self._commented: dict[tuple[str, object], _Entry] = {}
        self._by_type_name: dict[str, dict[str, object]] = {}
        self._names: dict[str, list[str]] = {}
        self._by_file: dict[str, list[_Entry]] = {}

    @once_each
    def of(self, declaration: Declared) -> Rule:
        names = self._spellings_of(declaration.name)
        if isinstance(declaration, Function) and declaration.written_name:
            names = [*names, f"{declaration.scope}::{declaration.written_name}".removeprefix("::")]
        values: dict[str, object] = {}
        builtin, configured = self._reaching(declaration.location.file, names)
        for entry in (*builtin, *self._in_comment(declaration), *configured):
            if not entry.inherited and not any(map(entry.any_name.match, names)):
                continue
            matching = [pattern for pattern in entry.patterns if pattern.matches(names, declaration)]
            if matching or not entry.patterns:
                values = _merged(values, entry.values)
                self._see_parameters(entry, declaration)
                entry.see([declaration])
            elif entry.inherited:
                scopes = [name for scope in _enclosing(declaration.scope) for name in self._spellings_of(scope)]
                matching = [pattern for pattern in entry.patterns if pattern.matches(scopes)]
                values |= entry.inherited if matching else {}
            for pattern in matching:
                pattern.used = True
        return replace(NO_RULE, **values) if values else NO_RULE  # type: ignore[arg-type]

    def _reaching(self, file: str, names: Iterable[str]) -> tuple[list[_Entry], list[_Entry]]:
        """The built-in and the configured rules that may match what a file declares under these names."""
        if file not in self._by_file:
            self._by_file[file] = [
                self._builtin_entry(at) for at, rule in enumerate(self._builtin) if _reaches(rule, file)
            ]
        if not self._configured:
            return self._by_file[file], []
        positions = {*self._general, *(at for name in names for at in self._by_exact_name.get(name, ()))}
        configured = (self._configured[position] for position in sorted(positions))
        return self._by_file[file], [entry for entry in configured if _reaches(entry.rule, file)]

    def _builtin_entry(self, position: int) -> _Entry:
        if position not in self._builtin_entries:
            self._builtin_entries[position] = _Entry.of(self._builtin[position])
        return self._builtin_entries[position]

    def of_namespace(self, name: str) -> Rule:
        return replace(NO_RULE, **self._of_name(name, is_namespace=True))  # type: ignore[arg-type]

    def of_type(self, type_: Type) -> Rule:
        """The rules on a type and on the aliases that it is written through. The outermost alias wins."""
        if type(type_) is not Aliased:
            return self._of_names((type_.name,)) if type(type_) is Named else NO_RULE
        plain = unaliased(type_)
        return self._of_names((*alias_names(type_), *([plain.name] if type(plain) is Named else [])))

    @OncePer(tuple)
    def _of_names(self, names: tuple[str, ...]) -> Rule:
        values: dict[str, object] = {}
        for name in reversed(names):
            values |= self._of_name(name)
        return replace(NO_RULE, **values) if values else NO_RULE  # type: ignore[arg-type]

    def _of_name(self, name: str, *, is_namespace: bool = False) -> dict[str, object]:
        if name not in self._by_type_name:
            values: dict[str, object] = {}
            declared = () if name.startswith("std::") else self._model.find(name)
            commented = [
                entry for item in declared if not isinstance(item, Function) for entry in self._in_comment(item)
            ]
            builtin, configured = self._reaching(
                declared[0].location.file if declared else "", self._spellings_of(name)
            )
            for entry in (*builtin, *commented, *configured):
                values |= {} if entry.patterns else entry.values
                for pattern in entry.patterns:
                    if pattern.matches(self._spellings_of(name)):
                        pattern.used = True
                        entry.see(declared)
                        # Nothing is known of the standard library's types, nor of one that no header declares.
                        entry.idle_keys = entry.idle_keys if declared or is_namespace else set()
                        is_loose = pattern.glob and not (entry.rule.declared_in and entry.rule.caster)
                        values |= {k: v for k, v in entry.values.items() if not (is_loose and k in _OF_TYPES)}
            self._by_type_name[name] = values
        return self._by_type_name[name]

    def is_named_in_full(self, declaration: Declared, key: str) -> bool:
        """Whether a rule that sets `key` means this very declaration, and does not just happen on it by a glob."""
        names = self._spellings_of(declaration.name)
        entries = (each for each in (*self._in_comment(declaration), *self._configured) if key in each.values)
        return any(
            not entry.patterns or any(not each.glob and each.matches(names, declaration) for each in entry.patterns)
            for entry in entries
        )

    def included_names(self) -> list[str]:
        """What rules name in full and ask for, wherever it is declared."""
        wanting = (entry for entry in self._configured if entry.rule.include or entry.rule.instantiate)
        return [pattern.name for entry in wanting for pattern in entry.patterns if not pattern.glob]

    def report_unused(self, diagnostics: Diagnostics) -> None:
        for entry in (*self._configured, *self._commented.values()):
            if entry.rule.optional:
                continue
            unused = [pattern for pattern in entry.patterns if not pattern.used]
            for pattern in unused:
                fix = self._similar(pattern.name) or "correct it, or add `optional = true` to the rule"
                diagnostics.error("unused-rule", f"`{pattern.text}` matches no declaration", entry.rule.location, fix)
            for name in () if unused else sorted(entry.unseen_parameters):
                message = f"no function that this rule matches has a parameter `{name}`"
                fix = "an unnamed parameter is `arg0`, `arg1` and so on"
                diagnostics.error("unused-rule", message, entry.rule.location, fix)
            for key in () if unused or entry.unseen_parameters else sorted(entry.idle_keys):
                message = f"`{key}` does nothing to what this rule matches"
                diagnostics.error("unused-rule", message, entry.rule.location, f"it acts on {fitness.target_of(key)}")

    def _similar(self, name: str) -> str:
        qualified = [known for known in self._names if known.endswith(f"::{name}")]
        return suggestion(qualified[0], qualified[:1]) if qualified else suggestion(name, list(self._names))

    def _in_comment(self, declaration: Declared) -> list[_Entry]:
        if not declaration.doc.rules:
            return []
        for text in declaration.doc.rules:
            if (text, declaration.location) not in self._commented:
                self._commented[text, declaration.location] = _Entry.of(parse_doc_rule(text, declaration.location))
        return [self._commented[text, declaration.location] for text in declaration.doc.rules]

    def _spellings_of(self, name: str) -> list[str]:
        """A name with and without its inline namespaces."""
        if name not in self._names:
            parts = name.split("::")
            visible = [p for i, p in enumerate(parts) if not self._model.is_inline_namespace("::".join(parts[: i + 1]))]
            self._names[name] = list(dict.fromkeys([name, "::".join(visible)]))
        return self._names[name]

    @staticmethod
    def _see_parameters(entry: _Entry, declaration: Declared) -> None:
        if entry.unseen_parameters and isinstance(declaration, Function):
            names = [parameter_name(declaration, index) for index in range(len(declaration.parameters))]
            entry.unseen_parameters = {p for p in entry.unseen_parameters if not any(fnmatchcase(n, p) for n in names)}


def _enclosing(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope.rpartition("::")[0]


def _merged(earlier: dict[str, object], later: dict[str, object]) -> dict[str, object]:
    """Later values win, but lists and tables of parameters add up."""
    merged = earlier | later
    for key in earlier.keys() & later.keys() - {"strip_prefix"}:
        first, second = earlier[key], later[key]
        if isinstance(first, tuple) and isinstance(second, tuple):
            merged[key] = first + second
        elif isinstance(first, dict) and isinstance(second, dict):
            merged[key] = first | second
    return merged
