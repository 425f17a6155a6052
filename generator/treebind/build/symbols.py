"""Asks the binary tools which symbols a module needs, and which of them nothing defines."""

import ctypes
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from treebind.base.patterns import regex
from treebind.build.toolchain import run_tool

LABEL_PREFIX = "_" if sys.platform == "darwin" else ""
"""What the assembler's names have before them."""
_SANITIZER = regex(r"__([a-z]+san|sanitizer)_")
_SYSTEM_LIBRARY = regex(r"lib(c|m|stdc\+\+|gcc|gcc_s|pthread|dl|rt|c_nonshared)[.-]")


class Unresolved(Struct, frozen=True):
    symbols: frozenset[str]
    libraries: tuple[str, ...] = ()
    """Linked libraries that the loader does not find. With any, `symbols` says nothing."""


def referenced(objects: Sequence[str], folder: Path) -> set[str]:
    rows = map(str.split, run_tool(["nm", "-P", "-u", *objects], folder).stdout.splitlines())
    return {row[0].removeprefix(LABEL_PREFIX) for row in rows if len(row) > 1 and row[1] == "U"}


def unresolved(module: str, folder: Path) -> Unresolved:
    """What an import would fail on. The loader is asked, since it also follows the libraries' own dependencies."""
    if sys.platform == "darwin":
        listing = run_tool(["nm", "-m", "-u", module], folder).stdout
        return Unresolved(_not_from_python(re.findall(r"\) external _(\S+) \(dynamically looked up\)", listing)))
    listing = run_tool(["ldd", "-r", f"./{module}"], folder).stdout
    ours = re.escape(module)
    glibc = re.findall(rf"undefined symbol: ([^\s,]+).*\(\./{ours}\)", listing)
    musl = re.findall(rf"Error relocating \./{ours}: (\S+): symbol not found", listing)
    return Unresolved(_not_from_python(glibc + musl), tuple(sorted(set(re.findall(r"(\S+) => not found", listing)))))


def refused_by_linker(output: str) -> frozenset[str]:
    """An undefined symbol of hidden visibility cannot be left to the loader, so it fails the link."""
    pattern = r"(?:undefined reference to [`']|hidden symbol [`']|undefined (?:hidden )?symbol: )([\w$.]+)"
    return _not_from_python(re.findall(pattern, output))


def defined_by_user(link: Sequence[str], names: Iterable[str], folder: Path) -> set[str]:
    """Those of `names` that the link's own objects and libraries define, as opposed to the system's."""
    traced = [f"-Wl,-u,{name},-y,{name}" for name in names]
    if not traced or sys.platform == "darwin":
        return set()
    found = re.findall(r"([^\s:]+): (?:shared )?definition of (\w+)", run_tool([*link, *traced], folder).stdout)
    return {name for file, name in found if not _SYSTEM_LIBRARY.match(os.path.basename(file))}


def demangle(symbols: Iterable[str]) -> dict[str, str]:
    names = sorted(symbols)
    text = run_tool(["c++filt", "-n"], stdin="".join(f"{name}\n" for name in names)).stdout
    return dict(zip(names, re.sub(r"\[abi:\w+\]", "", text).splitlines(), strict=True))


def _not_from_python(symbols: Iterable[str]) -> frozenset[str]:
    def is_provided(symbol: str) -> bool:
        return bool(_SANITIZER.match(symbol)) or (
            symbol.startswith(("Py", "_Py")) and hasattr(ctypes.pythonapi, symbol)
        )

    return frozenset(symbol for symbol in symbols if not is_provided(symbol))
