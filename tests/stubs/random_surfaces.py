"""Random surfaces that crowd a few awkward names into deep hierarchies, where C++ and typing disagree most."""

import random

from treebind.surface.items import (
    Alias,
    Attribute,
    Class,
    Enum,
    EnumMember,
    Function,
    Module,
    Overload,
    Parameter,
    Value,
)
from treebind.surface.types import (
    BOOL,
    BYTES,
    NONE,
    OBJECT,
    STR,
    Buffer,
    Callback,
    Choice,
    Integer,
    Own,
    Plain,
    Real,
    Tensor,
    union,
)

NAMES = ["str", "int", "list", "property", "type", "overload", "Final", "builtins", "typing", "enum", "A", "B", "args"]
BINARY = ["__add__", "__iadd__", "__radd__", "__eq__", "__ne__", "__lt__", "__gt__", "__getitem__"]
CLASSES = {"A": (), "B": ("A",), "C": ("B",), "D": (), "E": ("B", "D"), "F": ("A",), "G": ("C", "F"), "H": ("E", "F")}
SCALARS = [BOOL, Integer(32, True), Integer(64, False), Real(32), Real(64), STR, BYTES]
RARE = [OBJECT, Buffer("void", False), Tensor(), Choice(("a", "b")), Choice(("b",)), Plain("os.PathLike")]


class Maker(random.Random):
    def module(self, name):
        names = [*(n for n in NAMES if n not in CLASSES), name]
        loose = [self.member(n, in_class=False) for n in self.sample(names, 3)]
        submodule = Module(name="sub", members=tuple(self.member(n, in_class=False) for n in self.sample(NAMES, 4)))
        classes = [self.cls(n, [Own((base,)) for base in bases]) for n, bases in CLASSES.items()]
        error = self.cls("Error", [Plain("ValueError")], "exception")
        return Module(name=name, members=(self.enum("Kind", "IntEnum"), *classes, error, *loose, submodule))

    def cls(self, name, bases, kind="class"):
        members = [self.member(n, in_class=True) for n in self.sample(NAMES, 3)]
        members += [self.function(n, "method", 1) for n in self.sample(BINARY, 2)]
        special = {"__hash__": Integer(64, True), "__iter__": Plain("collections.abc.Iterator", (self.type(),))}
        disabled = tuple(n for n in special if self.random() < 0.2)
        for n, result in special.items():
            if n not in disabled and self.random() < 0.2:
                members.append(Function(name=n, kind="method", overloads=(Overload(parameters=(), result=result),)))
        return Class(name=name, kind=kind, bases=tuple(bases), members=tuple(members), disabled=disabled)

    def enum(self, name, base):
        names = self.sample(["name", "value", "real", "str", "to_bytes", "Red", "_x"], self.randrange(4))
        return Enum(name=name, base=base, members=tuple(EnumMember(n, i - 1) for i, n in enumerate(names)))

    def member(self, name, in_class):
        roll = self.random()
        if roll < 0.55:
            return self.function(name, self.choice(["method", "method", "static"]) if in_class else "function")
        if roll < 0.88:
            type_ = self.type()
            accepts = self.choice([None, type_, union(type_, self.type())])
            static = not in_class or self.random() < 0.3
            value = Value("1") if static and not accepts else None
            deprecated = "" if self.random() < 0.1 else None
            return Attribute(name=name, type=type_, accepts=accepts, static=static, value=value, deprecated=deprecated)
        if roll < 0.92:
            return Alias(name=name, target=(self.choice([*CLASSES]),))
        return Class(name=name) if roll < 0.96 else self.enum(name, self.choice(["Enum", "IntFlag"]))

    def function(self, name, kind, arity=None):
        return Function(
            name=name, kind=kind, overloads=tuple(self.overload(arity) for _ in range(self.choice([1, 1, 2, 4])))
        )

    def overload(self, arity):
        count = self.randrange(3) if arity is None else arity
        required = self.randint(0, count) if arity is None and self.random() < 0.4 else count
        names = self.choice([["a", "b"], ["a", "b"], ["a", "b"], ["b", "a"], ["self", "__x"]])
        kinds = self.choice([["either"] * 2] * 4 + [["positional", "either"], ["either", "keyword"]] * (arity is None))
        parameters = (
            Parameter(names[i], self.type(), Value("0") if i >= required else None, kinds[i]) for i in range(count)
        )
        deprecated = "old" if self.random() < 0.1 else None
        return Overload(
            parameters=tuple(parameters), result=self.choice([NONE, BOOL, self.type()]), deprecated=deprecated
        )

    def type(self):
        roll = self.random()
        if roll < 0.4:
            return self.choice(SCALARS)
        if roll < 0.65:
            return Own((self.choice([*CLASSES, "Kind"]),))
        if roll < 0.78:
            return union(self.type(), self.choice([NONE, self.type()]))
        if roll < 0.9:
            generic = self.choice(["list", "collections.abc.Sequence", "collections.abc.Iterable", "tuple", "set"])
            return Plain(generic, (self.type(),))
        return Callback((self.type(),), self.type()) if roll < 0.93 else self.choice(RARE)
