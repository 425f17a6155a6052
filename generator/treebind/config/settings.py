"""Everything that a run depends on, after flags and configuration are merged. Paths are absolute."""

from dataclasses import dataclass
from typing import Literal

from treebind.config.rules import Rule


@dataclass(frozen=True, slots=True, kw_only=True)
class ParseOptions:
    inputs: tuple[str, ...] = ()
    """Files; folders and globs are already expanded."""
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """`NAME` or `NAME=VALUE`."""
    undefines: tuple[str, ...] = ()
    std: str = "c++17"
    preprocessor: Literal["builtin", "compiler"] = "builtin"


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    parse: ParseOptions
    module: str = ""
    output: str = ""
    config_file: str | None = None

    libraries: tuple[str, ...] = ()
    library_dirs: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    root_namespace: str | None = None
    naming: Literal["as_written", "snake_case"] = "as_written"
    strip_prefix: tuple[str, ...] = ()
    calls: Literal["direct", "pybind11"] = "direct"
    rules: tuple[Rule, ...] = ()

    templates: str | None = None
    extra_cpp: tuple[str, ...] = ()
    extra_init: str = ""
    extra_python: str | None = None
    extra_stub: str | None = None
    extra_modules: tuple[str, ...] = ()
