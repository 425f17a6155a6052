"""Builds in a folder of its own, so that a failure leaves the last good output as it was."""

import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from treebind.base.cuda_toolkit import needs_cuda
from treebind.base.diagnostics import Diagnostics, TreebindError
from treebind.base.files import locked, read_if_present, write_if_changed
from treebind.base.paths import short_path
from treebind.base.states import digest_of
from treebind.base.structs import replace
from treebind.build.commands import Commands
from treebind.build.compiling import BuildOptions, compile_all
from treebind.build.errors import last_words
from treebind.build.link import Linker
from treebind.build.sources import Prelude, RuntimeUnit, Sources
from treebind.build.toolchain import Toolchain
from treebind.driver import Generation, generate_from
from treebind.driver.invalid_members import recorded
from treebind.driver.linking import link_module
from treebind.emit.runtime import Runtime, bundled_runtime
from treebind.lower.report import origin
from treebind.model.declarations import Function
from treebind.output.folder import REPORT, OutputFolder
from treebind.output.summary import count_of
from treebind.surface.items import Origin

if TYPE_CHECKING:
    from treebind.driver.compile_errors import CompileError

BUILD_FOLDER = ".treebind"
_MOST_ERRORS = 5


class Built(Struct, frozen=True):
    generation: Generation
    """With --keep-going, it lacks the declarations that did not compile."""
    name: str
    """The extension's path below the output folder."""
    content: bytes
    missing: Mapping[Origin, str]
    """The symbol of each declaration that no linked library defines."""


class Builder(Struct, frozen=True):
    toolchain: Toolchain
    options: BuildOptions
    diagnostics: Diagnostics
    progress: Callable[[str], None]

    @contextmanager
    def build(self, generation: Generation) -> Iterator[Built]:
        """Other builds into the same folder wait until the caller has published the result."""
        settings = generation.settings
        name = f"{settings.package_folder}/_{settings.short_name}{sysconfig.get_config_var('EXT_SUFFIX')}"
        output = OutputFolder(settings.output, settings.module)
        output.claim({**generation.files, REPORT: ""}, name)
        commands = self._commands(generation)
        folder = output.path / BUILD_FOLDER
        with locked(folder):
            write_if_changed(folder / ".gitignore", "*\n")
            generation, linker = self._compile(generation, commands, folder)
            missing = link_module(linker, generation)
            yield Built(generation, name, linker.module(), missing)

    def _commands(self, generation: Generation) -> Commands:
        return Commands(sources_of(generation, bundled_runtime()), self.toolchain, self.options.opt)

    def _compile(self, generation: Generation, commands: Commands, folder: Path) -> tuple[Generation, Linker]:
        """The generation that did compile, and what links it."""
        options = self.options
        left_out = recorded(generation.settings.output)
        headers = digest_of(ascii(sorted((path, stamp[1]) for path, stamp in generation.model.files.items())).encode())
        checked, stamp = folder / "checked-headers", f"{headers!r} {generation.settings.parse.std}"
        if left_out and read_if_present(checked) != stamp.encode():
            # An edit may have made a member valid.
            left_out = {}
            generation = generate_from(generation.model, generation.settings, self.diagnostics, left_out)
            commands = self._commands(generation)
        while True:
            self.progress(f"building {count_of(len(commands.compilations), 'source')} at -O{options.opt}")
            finds_all = options.keep_going or bool(generation.sources_with_instances)
            compiled = compile_all(commands, folder, replace(options, keep_going=finds_all), self.progress)
            if compiled.succeeded:
                write_if_changed(checked, stamp)
                linker = Linker(commands, folder, self.diagnostics, self.progress if options.verbose else None)
                linker.archive_runtime(compiled.runtime_objects)
                return generation, linker
            from treebind.driver.compile_errors import trace_errors

            errors = trace_errors(compiled.output, folder, generation.files, generation.origins)
            culprits = {error.origin: error.message for error in errors if error.origin}
            # Only a compiler can tell that a template's member makes no sense for some arguments.
            # Nor does a macro promise that the types which it seems to take are right.
            macros = {
                origin(each) for each in generation.model.declarations if isinstance(each, Function) and each.macro
            }
            may_go_on = options.keep_going or all(
                error.origin and (error.origin.instance or error.origin in macros) for error in errors
            )
            if not may_go_on or culprits.keys() <= left_out.keys():
                raise self._failure(errors, compiled.output, folder)
            for culprit, message in culprits.items():
                text = f"left out {culprit.name}, whose binding does not compile: {message}"
                self.diagnostics.warn("compile-error", text, culprit.location)
            left_out |= culprits
            generation = generate_from(generation.model, generation.settings, self.diagnostics, left_out)
            commands = self._commands(generation)

    def _failure(self, errors: "list[CompileError]", output: str, folder: Path) -> TreebindError:
        for error in errors[:_MOST_ERRORS]:
            self.diagnostics.add(error.diagnostic())
        cause = f" with {count_of(len(errors), 'error')}" if errors else f": {last_words(output)}"
        fix = f"the compiler's full output is in {short_path(str(folder / 'build.log'))}"
        return TreebindError("compile-failed", f"compiling failed{cause}", fix=fix)


def sources_of(generation: Generation, runtime: Runtime) -> Sources:
    settings, headers = generation.settings, tuple(generation.model.files)
    files = {name: text for name, text in generation.files.items() if name.startswith("cpp/")}
    generated = tuple(name for name in files if name not in runtime.files and name.endswith((".cpp", ".cu")))
    for_cuda = runtime.sources("cuda") if "cuda" in generation.runtime_parts else []
    uses_cuda = bool(for_cuda) or needs_cuda([*headers, *generated, *settings.sources])
    needed = (name for part in ("", *generation.runtime_parts) for name in runtime.sources(part))
    # The slowest start first.
    names = sorted(needed, key=lambda name: not runtime.includes_pybind11(name))
    units = tuple(RuntimeUnit(name, runtime.reached_from(name), name in for_cuda) for name in names)
    users: dict[str, list[str]] = {}
    for source, header in generation.preludes.items():
        users.setdefault(header, []).append(source)
    preludes = tuple(Prelude(header, runtime.reached_from(header), tuple(sources)) for header, sources in users.items())
    device = generation.device_build
    return Sources(
        settings,
        files,
        generated,
        units,
        preludes,
        headers,
        uses_cuda,
        generation.is_lax,
        device.included_source,
        device.links,
    )
