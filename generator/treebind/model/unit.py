"""The C++ model of one translation unit, as the later stages see it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from treebind.base.diagnostics import Location
from treebind.base.states import FileStamp
from treebind.model.cuda_sources import CudaSource
from treebind.model.declarations import Alias, Declaration, Enum, Function, Record
from treebind.model.dialect import Dialect
from treebind.model.includes import Includes
from treebind.model.types import Named, Type, ValueArgument

if TYPE_CHECKING:
    from tree_sitter import Node


class Tree(Protocol):
    @property
    def parts(self) -> list[Node]:
        """The initialiser list, if there is one, and the statements."""


class Body(Protocol):
    @property
    def words(self) -> Sequence[str]:
        """Its tokens. A look at these often spares parsing it."""

    @property
    def text(self) -> str:
        """The same with spaces between them, and without attributes."""

    @property
    def tree(self) -> Tree: ...


class Model(Protocol):
    """The inputs' declarations, and look-ups that read other headers on demand."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The input files, as absolute paths."""

    @property
    def gathered(self) -> frozenset[str]:
        """The inputs that are such only because an umbrella header includes them."""

    def thrown(self) -> Iterable[Record]:
        """The classes that the inputs, or the headers beside them, throw or say that they throw."""

    @property
    def roots(self) -> tuple[str, ...]:
        """The inputs that a source file must include, in order. These reach the others."""

    def includes_for(self, files: Iterable[str], names: Iterable[str]) -> Includes:
        """What a source file must include to use what these files declare, and to mention these names."""

    @property
    def files(self) -> Mapping[str, FileStamp]:
        """Every file that was read."""

    @property
    def probed(self) -> Iterable[str]:
        """The paths that `__has_include` looked at."""

    @property
    def absent(self) -> set[str]:
        """The paths at which a new file would change the model."""

    @property
    def declarations(self) -> tuple[Declaration, ...]:
        """The inputs' declarations at namespace scope, in order, without those of anonymous namespaces.

        A class that no header defines is here once, as an incomplete `Record`. Friends stay in their class.
        """

    @property
    def files_for_nvcc(self) -> frozenset[str]:
        """The files that may hold device code which the inputs' declarations do not show."""

    @property
    def launches_kernels(self) -> bool:
        """Whether any function body has a `<<<...>>>` in it."""

    def uses_python(self, sources: Iterable[str]) -> bool:
        """Whether the inputs, or these files that are compiled with them, include Python's headers."""

    def make_opaque(self, aliases: Sequence[Alias]) -> None:
        """From now on these typedefs of `void` or `void*` are incomplete structs, in free functions and aliases."""

    def dialect(self) -> Dialect: ...

    @property
    def cuda_sources(self) -> tuple[CudaSource, ...]:
        """The `.cu` sources, which are read when this or `explicit_instances` is first used."""

    @property
    def source_files(self) -> Mapping[str, FileStamp]:
        """Every file that has been read for those, or by `uses_python`."""

    def explicit_instances(self, function: Function) -> tuple[str, ...]:
        """The arguments with which the headers or the `.cu` sources instantiate a template, for `instantiate`."""

    def is_inline_namespace(self, name: str) -> bool: ...

    def is_function_macro(self, name: str) -> bool:
        """Whether a function-like macro of this name is defined after the last input."""

    def is_object_macro(self, name: str) -> bool:
        """Whether a macro replaces this name after the last input, so that spelling it means something else."""

    def lines_testing(self, file: str, macro: str) -> tuple[range, ...]:
        """The lines of a file that are in any branch of a conditional that tests the macro."""

    def inactive_text(self) -> Iterable[tuple[str, Location]]:
        """Each stretch of the inputs that a conditional leaves out after an include was not found."""

    def find(self, name: str) -> tuple[Declaration, ...]:
        """The declarations of a qualified name, members too, in any header."""

    def record(self, type_: Named) -> Record | None:
        """The class, from any header. A template's instance has its arguments substituted, and `template` None."""

    def body(self, function: Function) -> Body | None:
        """The syntax tree of a function's definition. None if no header has one."""

    def enum(self, type_: Named) -> Enum | None: ...

    def elaboration(self, type_: Named) -> str:
        """`struct ` or the like if a function, variable or enumerator hides the type's name, as with `stat`."""

    def instantiate(self, function: Function, arguments: str) -> Function | None:
        """A function template with arguments such as `<float, 4>` substituted; its name stays the template's."""

    def instances_of(self, template: Function) -> list[tuple[tuple[Type | ValueArgument, ...], Function]]:
        """Those that the inputs instantiate or specialise, each with its template arguments."""

    def instantiated_classes(self) -> list[Named]:
        """What the inputs instantiate with `template class`."""

    def parse_type(self, text: str) -> Type:
        """Read a type that is written at global scope."""

    def is_hashable(self, type_: Named) -> bool:
        """Whether an input, or the header that defines the type, specialises `std::hash` for it."""
