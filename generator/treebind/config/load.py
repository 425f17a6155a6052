"""Finds the configuration, and merges it with the flags into the settings of a run."""

import keyword
import os
import re
from collections.abc import Iterable
from functools import cache

from treebind.base.bundled import PACKAGE_FOLDER, bundled_table
from treebind.base.cuda_toolkit import CUDA_VARIABLES, cuda_include_dirs
from treebind.base.diagnostics import Location, TreebindError
from treebind.base.paths import short_path
from treebind.base.patterns import regex
from treebind.base.structs import replace
from treebind.base.text import read_text
from treebind.config.convert import from_table
from treebind.config.document import FILE_NAMES, Document, read_document
from treebind.config.file import ConfigFile, ModuleKeys
from treebind.config.flags import Flags, Macro
from treebind.config.paths import Expander, in_stable_order
from treebind.config.rules import Rule
from treebind.config.settings import EXPORTS_FILE, ImportedPackage, ParseOptions, Provenance, Settings
from treebind.config.uses import with_uses

_STANDARD = regex(r"(c|gnu)\+\+(98|03|11|14|17|20|23|26|1z|2a|2b|2c)")
_MACRO = regex(r"[A-Za-z_$][\w$]*(\([^)]*\))?(=.*)?")


@cache
def builtin_rules() -> tuple[Rule, ...]:
    """The rules of the files in `treebind/rules`."""
    folder = os.path.join(PACKAGE_FOLDER, "rules")
    names = sorted(name for name in os.listdir(folder) if name.endswith(".toml")) if os.path.isdir(folder) else []
    # Every run pays for this, and nothing needs these rules' lines.
    tables = (bundled_table(f"rules/{name}") for name in names)
    return tuple(rule for table in tables for rule in from_table(ConfigFile, table, lambda _: Location(folder)).rule)


def find_config(folder: str, looked_at: list[str] | None = None) -> str | None:
    """The configuration in `folder` or the nearest folder above it, going no higher than a repository's root."""
    while True:
        for name in FILE_NAMES:
            path = os.path.join(folder, name)
            if looked_at is not None:
                looked_at.append(path)
            if os.path.exists(path) and read_document(path).table is not None:
                return path
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def load_settings(flags: Flags) -> Settings:
    """A configuration is read if `flags` names one, and is searched for if `flags` has no inputs."""
    expander = Expander(environment=list(CUDA_VARIABLES))
    path = flags.config or (None if flags.inputs else find_config(os.getcwd(), expander.paths))
    if path is None and not flags.inputs:
        fix = "name the headers, or run `treebind init HEADER...` to make a project"
        raise TreebindError("no-inputs", "no input is given, and no treebind.toml or [tool.treebind] is here", fix=fix)
    return _Merger(flags, read_document(os.path.abspath(path)) if path else None, expander).settings()


class _Merger:
    def __init__(self, flags: Flags, document: Document | None, expander: Expander) -> None:
        self.flags, self.document, self.expander = flags, document, expander
        self.config = with_uses(document.config() if document else ConfigFile(), flags.use, self._where("use"))

    def settings(self) -> Settings:
        flags, config = self.flags, self.config
        inputs = self._inputs()
        layers = [*self._borrowed_flags(min(inputs)), self._configured_flags(), self._checked(flags, None)]
        include_dirs = _absolute(folder for layer in reversed(layers) for folder in layer.include_dirs)
        macros = {re.split("[=(]", text)[0]: (kind, text) for layer in layers for kind, text in layer.macros}
        sources = _absolute([*self._files("sources"), *self._given(flags.sources, folders=False)])
        cuda_sources = tuple(path for path in sources if path.endswith(".cu") and path not in inputs)
        target_flags = tuple(flag for layer in layers for flag in layer.target_flags)
        parse = ParseOptions(
            inputs=in_stable_order(inputs, include_dirs),
            # Only its kernels can say what a launcher needs of its arrays.
            implementation=_absolute([*self._implementation(), *cuda_sources]),
            include_dirs=include_dirs,
            fallback_dirs=cuda_include_dirs(),
            defines=tuple(text for kind, text in macros.values() if kind == "D"),
            undefines=tuple(text for kind, text in macros.values() if kind == "U"),
            forced_includes=tuple(name for layer in layers for name in layer.forced_includes),
            target_flags=target_flags,
            implied_macros=self._implied_macros(target_flags),
            std=next((layer.std for layer in reversed(layers) if layer.std), "c++17"),
            preprocessor=flags.preprocessor or config.preprocessor,
            cache=flags.cache,
            cuda_sources=cuda_sources,
        )
        settings = replace(
            Settings(parse=parse, **{key: getattr(config, key) for key in ModuleKeys.__struct_fields__}),
            module=self._module(),
            output=os.path.abspath(flags.output) if flags.output else "".join(self._paths("output")),
            config_file=self.document.path if self.document else None,
            libraries=tuple(name for layer in reversed(layers) for name in layer.libraries),
            library_dirs=_absolute(folder for layer in reversed(layers) for folder in layer.library_dirs),
            link_flags=tuple(flag for layer in layers for flag in layer.link_flags),
            sources=sources,
            rules=config.rule,
            imported=tuple(self._imported()) if flags.reads_imports else (),
            most_shards=flags.most_shards,
            templates=self._templates(),
            extra_cpp=self._files("extra_cpp"),
            extra_python=next(iter(self._files("extra_python")), None),
            extra_stub=next(iter(self._files("extra_stub")), None),
            extra_modules=self._files("extra_modules"),
        )
        return replace(settings, provenance=self._provenance(settings))

    def _provenance(self, settings: Settings) -> Provenance:
        read = (settings.config_file, settings.extra_python, settings.extra_stub, *settings.extra_modules)
        return Provenance(
            written=self.config if self.document else None,
            paths=tuple(dict.fromkeys([*self.expander.paths, *filter(None, read), *settings.extra_cpp])),
            environment=tuple(dict.fromkeys(self.expander.environment)),
            ran_program=bool(self.config.pkg_config or settings.parse.target_flags)
            or settings.parse.preprocessor == "compiler",
        )

    def _where(self, key: str) -> Location | None:
        return self.document.locate((key,)) if self.document else None

    def _paths(self, key: str) -> tuple[str, ...]:
        value = getattr(self.config, key)
        if not value:
            return ()
        base, location = os.path.dirname(self.document.path) if self.document else "", self._where(key)
        return tuple(self.expander.path(text, base, location) for text in ([value] if type(value) is str else value))

    def _files(self, key: str, *, folders: bool = False) -> tuple[str, ...]:
        return tuple(self.expander.files(self._paths(key), self._where(key), folders=folders))

    def _given(self, paths: Iterable[str], *, folders: bool) -> tuple[str, ...]:
        return tuple(self.expander.files(_absolute(paths), None, folders=folders))

    def _inputs(self) -> tuple[str, ...]:
        for path in self.flags.inputs:
            if not path:
                raise TreebindError("bad-input", "an input is an empty string", fix="for the current folder, write `.`")
            if os.path.basename(path) in FILE_NAMES:
                raise TreebindError("bad-input", f"{path} is a configuration, not a header", fix=f"use --config {path}")
        inputs = self._given(self.flags.inputs, folders=True) or self._files("inputs", folders=True)
        if not inputs:
            fix = 'add inputs = ["path/to/header.h"]'
            raise TreebindError("no-inputs", "the configuration names no inputs", self._where("inputs"), fix)
        return inputs

    def _implementation(self) -> tuple[str, ...]:
        configured = self.expander.sources(self._paths("implementation"), self._where("implementation"))
        return _absolute([*configured, *self.expander.sources(_absolute(self.flags.implementation), None)])

    def _implied_macros(self, target_flags: tuple[str, ...]) -> tuple[str, ...]:
        if not target_flags:
            return ()
        from treebind.config.borrowed import implied_macros

        return implied_macros(target_flags, self._where("compile_commands"))

    def _borrowed_flags(self, header: str) -> Iterable[Flags]:
        if not (self.config.pkg_config or self.config.compile_commands):
            return
        from treebind.config.borrowed import ask_pkg_config, read_compile_commands

        if self.config.pkg_config:
            yield ask_pkg_config(self.config.pkg_config, self._where("pkg_config"))
        for path in self._paths("compile_commands"):
            wanted = os.path.join(path, "compile_commands.json") if os.path.isdir(path) else path
            database = self.expander.files([wanted], self._where("compile_commands"), folders=False)[0]
            self.expander.paths.append(database)
            yield read_compile_commands(database, header, self.expander.paths)

    def _configured_flags(self) -> Flags:
        macros: list[Macro] = [("D", text) for text in self.config.defines]
        macros += [("U", text) for text in self.config.undefines]
        flags = Flags(
            include_dirs=self._paths("include_dirs"),
            macros=tuple(macros),
            std=self.config.std,
            libraries=self.config.libraries,
            library_dirs=self._paths("library_dirs"),
        )
        return self._checked(flags, self.document)

    @staticmethod
    def _checked(flags: Flags, document: Document | None) -> Flags:
        if flags.std and not _STANDARD.fullmatch(flags.std):
            fix = "use c++17, c++20 or c++23; C headers are read as C++"
            location = document.locate(("std",)) if document else None
            raise TreebindError("bad-value", f"unknown C++ standard `{flags.std}`", location, fix)
        for kind, text in flags.macros:
            if not _MACRO.fullmatch(text):
                location = document.locate(("defines" if kind == "D" else "undefines",)) if document else None
                raise TreebindError("bad-value", f"`{text}` is not a macro", location, "write NAME or NAME=VALUE")
        return flags

    def _module(self) -> str:
        name = self.flags.module or self.config.module
        location = None if self.flags.module else self._where("module")
        parts = name.split(".")
        if name and not all(part.isidentifier() and part.isascii() and not keyword.iskeyword(part) for part in parts):
            fix = "use ASCII letters, digits and underscores, with dots between packages, and no Python keyword"
            raise TreebindError("bad-module", f"`{name}` cannot be the name of a module", location, fix)
        if parts[0].lower() == "cpp":
            message = f"a module cannot be named `{name}`: the output has a folder of that name"
            raise TreebindError("bad-module", message, location)
        return name

    def _imported(self) -> Iterable[ImportedPackage]:
        for folder in _absolute([*self._paths("imports"), *self.flags.imports]):
            files = [os.path.join(folder, name) for name in ("api.json", EXPORTS_FILE)]
            self.expander.paths += files
            if not all(map(os.path.isfile, files)):
                message = f"{short_path(folder)} is not a package that this treebind generated"
                fix = "generate it first, and name the package's folder: OUTPUT/NAME, or ${package:NAME} if installed"
                raise TreebindError("bad-import", message, self._where("imports"), fix)
            yield ImportedPackage(folder, *map(read_text, files))

    def _templates(self) -> str | None:
        for folder in self._paths("templates"):
            if not os.path.isdir(folder):
                raise TreebindError("bad-value", f"{short_path(folder)} is not a folder", self._where("templates"))
            for parent, _, names in os.walk(folder):
                self.expander.paths += [parent, *(os.path.join(parent, name) for name in sorted(names))]
            return folder
        return None


def _absolute(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(os.path.abspath, paths)))
