"""Links a module. Linking never changes the surface: what no library defines raises when it is used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from treebind.base.diagnostics import Diagnostics, TreebindError
from treebind.build import symbols
from treebind.build.link import Linker
from treebind.driver import Generation
from treebind.emit.templates import render_template
from treebind.model.declarations import Function
from treebind.model.unit import Model
from treebind.output.summary import count_of
from treebind.surface.items import Origin

if TYPE_CHECKING:
    from treebind.driver.missing_symbols import MissingSymbols


def link_module(linker: Linker, generation: Generation) -> Mapping[Origin, str]:
    """Gives the symbol of each declaration that no library defines."""
    model = generation.model
    objects = [step.object for step in linker.commands.compilations] + linker.link_device_code()
    undefined = linker.link(objects)
    if c_names := _c_names(linker, model, objects, undefined) if undefined else {}:
        objects = linker.with_renamed_symbols(objects, c_names)
        undefined = linker.link(objects)
    if not undefined:
        return {}
    from treebind.driver.missing_symbols import MissingSymbols

    missing = MissingSymbols(model, symbols.demangle(undefined))
    missing.resolve(generation.surface.module)
    if not c_names:
        _require_a_library(missing, objects, linker.folder)
    values = {"missing": missing.stand_ins, "prefix": symbols.LABEL_PREFIX}
    linker.link_with_stand_ins(objects, render_template("missing.cpp.j2", generation.settings, **values))
    _warn(missing, linker.diagnostics)
    return missing.declarations


def _c_names(linker: Linker, model: Model, objects: list[str], undefined: frozenset[str]) -> dict[str, str]:
    """A C header without `extern "C"` gets C++ symbols for functions that its library has under plain names."""
    from treebind.driver.demangled import split_signature

    plain: dict[str, str] = {}
    for symbol, text in symbols.demangle(undefined).items():
        name, parameters, _ = split_signature(text)
        if parameters is not None and name.isidentifier():
            functions = [found for found in model.find(name) if isinstance(found, Function)]
            plain |= {symbol: name} if len(functions) == 1 else {}
    defined = linker.defined_by_user(objects, plain.values())
    return {symbol: name for symbol, name in plain.items() if name in defined}


def _require_a_library(missing: MissingSymbols, objects: list[str], folder: Path) -> None:
    """Fail if not one out-of-line declaration of the inputs resolves: the library has surely been forgotten."""
    from treebind.driver.demangled import class_of, declaration_of

    model = missing.model
    ours = [name for origin, name in missing.declarations.items() if origin.location.file in model.inputs]
    if not ours:
        return
    resolved = symbols.referenced(objects, folder) - missing.demangled.keys()
    for name in symbols.demangle(resolved).values():
        if not name.startswith(("std::", "_Py", "__")):
            declaration = class_of(name, model) or declaration_of(name, model)
            if declaration and declaration.location.file in model.inputs:
                return
    message = f"no linked library defines anything that the headers declare, such as {ours[0]}"
    fix = f"link the library with -l{_likely_library(model.inputs)} (and -L DIR), or compile it with --source FILE"
    raise TreebindError("no-library", message, fix=fix)


def _warn(missing: MissingSymbols, diagnostics: Diagnostics) -> None:
    for origin, name in sorted(missing.declarations.items(), key=lambda pair: pair[0].location):
        effect = "it does nothing" if "::~" in name else "using it raises NotImplementedError"
        diagnostics.warn("missing-symbol", f"no linked library defines {name}; {effect}", origin.location)
    if missing.undeclared:
        message = f"no linked library defines {count_of(len(missing.undeclared), 'symbol')} that the code uses"
        fix = "link the library that has them with -l"
        diagnostics.warn("missing-symbol", f"{message}: {', '.join(missing.undeclared[:5])}", fix=fix)


def _likely_library(inputs: Sequence[str]) -> str:
    """The name of an installed library that is named like an input or its folder."""
    from ctypes.util import find_library

    header = Path(inputs[0])
    return next((name for name in (header.stem, header.parent.name) if find_library(name)), "NAME")
