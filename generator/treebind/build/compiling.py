"""Compiles a module's sources and the runtime in the build folder."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from treebind.base.files import encode, read_if_present, write_all, write_if_changed
from treebind.build import ninja, precompiled
from treebind.build.commands import Commands
from treebind.build.freshness import dropping_stale_objects
from treebind.build.runtime import RuntimeObjects

_SOURCES_THAT_REPAY_A_HEADER = 4


class BuildOptions(Struct, frozen=True):
    opt: int
    jobs: int | None = None
    keep_going: bool = False
    verbose: bool = False


class Compiled(Struct, frozen=True):
    succeeded: bool
    output: str
    """What the compilers printed."""
    runtime_objects: list[str]


def compile_all(commands: Commands, folder: Path, options: BuildOptions, progress: Callable[[str], None]) -> Compiled:
    sources = ((folder / name, encode(text)) for name, text in commands.sources.files.items())
    write_all([(path, data) for path, data in sources if read_if_present(path) != data])
    runtime = RuntimeObjects(commands, folder)
    steps = [*runtime.missing, *commands.compilations]
    ninja.write_plan(folder, steps)
    with dropping_stale_objects(folder, steps, commands.toolchain.identity, commands.sources.headers):
        precompiled.link_into(folder, _precompiled_preludes(commands, folder, progress, is_first=bool(runtime.missing)))
        succeeded, output = ninja.run_plan(folder, options.jobs, options.keep_going, options.verbose, progress)
    unfinished = [] if succeeded else ninja.pending(folder, runtime.missing)
    for step in runtime.missing:
        if step not in unfinished:
            runtime.save(step)
    write_if_changed(folder / "build.log", output)
    return Compiled(succeeded, output, runtime.objects)


def _precompiled_preludes(
    commands: Commands, folder: Path, progress: Callable[[str], None], *, is_first: bool
) -> dict[str, Path]:
    """A build that compiles the runtime is long enough, so it precompiles a header only if it gains by that itself."""
    if not (commands.settings.parse.cache and commands.toolchain.is_gcc):
        return {}
    found = {}
    for prelude in commands.sources.preludes:
        files = commands.sources.texts(prelude.files)
        header = precompiled.PrecompiledHeader(prelude.header, files, commands.toolchain, commands.support_flags())
        enough = _SOURCES_THAT_REPAY_A_HEADER if is_first else 1
        users = [step for step in commands.compilations if step.source in prelude.users]
        path = header.find()
        if not path and len(ninja.pending(folder, users)) >= enough:
            path = header.make(progress)
        if path:
            found[prelude.header] = path
    return found
