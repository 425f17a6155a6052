"""Keeps the runtime's objects in the user's cache, so that they are compiled once for all modules.

A missing object is compiled in the build folder, beside the module's own sources, and stored afterwards. Entries are
replaced atomically and have a checksum, so builds need not wait for each other, and a damaged entry is just a miss.
"""

from pathlib import Path

from treebind.base import store
from treebind.base.files import encode, write_if_changed
from treebind.base.states import digest_of
from treebind.build import inputs
from treebind.build.commands import Commands, Compilation
from treebind.build.sources import RuntimeUnit

_KIND = "runtime"


class RuntimeObjects:
    def __init__(self, commands: Commands, folder: Path) -> None:
        self._commands, self._folder = commands, folder
        self.objects: list[str] = []
        """All of them, once the missing ones are compiled."""
        self.missing: dict[Compilation, RuntimeUnit] = {}
        for unit in commands.sources.runtime:
            step = commands.for_runtime(unit)
            if (content := self._load(unit)) is None:
                self.objects.append(step.object)
                self.missing[step] = unit
            else:
                # Apart from Ninja's objects, or it could take this one for the result of its last command.
                self.objects.append(f"cached/{step.object}")
                write_if_changed(folder / self.objects[-1], content)

    def save(self, step: Compilation) -> None:
        if self._commands.settings.parse.cache:
            read = inputs.statuses(inputs.outside_inputs(self._folder / step.depfile))
            store.save(_KIND, self._key(self.missing[step]), (read, (self._folder / step.object).read_bytes()))

    def _load(self, unit: RuntimeUnit) -> bytes | None:
        """The key has the paths of Python and pybind11. What is installed there is checked here."""
        entry = store.load(_KIND, self._key(unit)) if self._commands.settings.parse.cache else None
        return entry[1] if isinstance(entry, tuple) and inputs.statuses(entry[0]) == entry[0] else None

    def _key(self, unit: RuntimeUnit) -> str:
        commands = self._commands
        parts = commands.toolchain.identity, commands.runtime_flags(unit), commands.sources.texts(unit.files)
        return digest_of(encode(repr(parts)))
