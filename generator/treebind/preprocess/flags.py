"""Compiler flags taken from a `compile_commands.json` or from pkg-config."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from treebind.diagnostics import Location, TreebindError

_INCLUDE_FLAGS = ("-I", "-iquote", "-isystem", "-idirafter")
_FLAGS = (*_INCLUDE_FLAGS, "-D", "-U", "-L", "-l", "-std", "--std")


@dataclass(frozen=True, slots=True, kw_only=True)
class Flags:
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    undefines: tuple[str, ...] = ()
    std: str | None = None
    libraries: tuple[str, ...] = ()
    library_dirs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """The files that these flags were read from."""


def from_compile_commands(path: str, inputs: Sequence[str]) -> Flags:
    """The flags of the entry that fits the inputs best, since headers have no entries of their own.

    That is a source named like an input, else one whose include folders hold the inputs, else the nearest.
    `path` is the file or its folder.
    """
    path = os.path.abspath(os.path.join(path, "compile_commands.json") if os.path.isdir(path) else path)
    try:
        with open(path, encoding="utf-8-sig") as file:
            entries = [_read_entry(entry, path) for entry in json.load(file)]
    except OSError as error:
        fix = "configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        raise TreebindError("bad-compile-commands", f"cannot read {path}: {error.strerror}", fix=fix) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        detail = f"an entry has no {error}" if isinstance(error, KeyError) else str(error)
        raise TreebindError("bad-compile-commands", f"not a compilation database: {detail}", Location(path)) from None
    if not entries:
        raise TreebindError("bad-compile-commands", "the compilation database is empty", Location(path))
    stems = {_stem(header) for header in inputs}
    folders = {os.path.join(os.path.dirname(header), "") for header in inputs}

    def fitness(entry: tuple[str, Flags]) -> tuple[int, bool, int]:
        source, flags = entry
        holders = tuple(os.path.join(folder, "") for folder in (*flags.include_dirs, os.path.dirname(source)))
        nearness = max((len(os.path.commonpath([source, folder])) for folder in folders), default=0)
        return sum(folder.startswith(holders) for folder in folders), _stem(source) in stems, nearness

    return max(sorted(entries, key=lambda entry: entry[0]), key=fitness)[1]


def from_pkg_config(names: Sequence[str]) -> Flags:
    if not names:
        return Flags()
    files = [
        os.path.join(folder, f"{name.split()[0]}.pc")
        for name in names
        for folder in _pkg_config(["--variable=pcfiledir"], [name]).splitlines()
    ]
    words = shlex.split(_pkg_config(["--cflags", "--libs"], names))
    return _read_flags(words, os.getcwd(), tuple(filter(os.path.isfile, files)))


def _pkg_config(options: list[str], names: Sequence[str]) -> str:
    program = shlex.split(os.environ.get("PKG_CONFIG") or "pkg-config")
    try:
        done = subprocess.run([*program, *options, "--", *names], capture_output=True, check=False)
    except OSError as error:
        fix = "install pkg-config, or give the flags with -I, -D and -l"
        raise TreebindError("no-pkg-config", f"cannot run '{program[0]}': {error.strerror}", fix=fix) from None
    if done.returncode:
        reason = (done.stderr.decode(errors="replace").strip().splitlines() or ["it is unknown"])[-1]
        fix = "install its development package, or add its folder to PKG_CONFIG_PATH"
        raise TreebindError("unknown-package", f"pkg-config fails on '{' '.join(names)}': {reason}", fix=fix)
    return os.fsdecode(done.stdout)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _read_entry(entry: dict[str, str], database: str) -> tuple[str, Flags]:
    folder = os.path.join(os.path.dirname(database), entry["directory"])
    words = list(entry["arguments"]) if "arguments" in entry else shlex.split(entry["command"])
    expanded, files = [], [database]
    for previous, word in zip(["", *words], words, strict=False):
        # CMake moves the flags of long command lines, and nvcc's include folders, to response files.
        response = os.path.join(folder, word.removeprefix("@"))
        if (word.startswith("@") or previous == "--options-file") and os.path.isfile(response):
            with open(response, encoding="utf-8") as file:
                expanded += shlex.split(file.read())
            files.append(response)
        else:
            expanded.append(word)
    return os.path.normpath(os.path.join(folder, entry["file"])), _read_flags(expanded, folder, tuple(files))


def _read_flags(words: Iterable[str], folder: str, files: tuple[str, ...]) -> Flags:
    values: dict[str, list[str]] = {flag: [] for flag in _FLAGS}
    macros: dict[str, str | None] = {}
    remaining = iter(words)
    for word in remaining:
        if word.startswith(_FLAGS) and not word.startswith("-stdlib"):
            flag = next(flag for flag in _FLAGS if word.startswith(flag))
            value = word.removeprefix(flag).removeprefix("=") or next(remaining, "")
            values[flag].append(value)
            if flag in ("-D", "-U"):
                macros[value.partition("=")[0]] = value if flag == "-D" else None

    def folders(*flags: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(os.path.normpath(os.path.join(folder, v)) for flag in flags for v in values[flag]))

    standards = [std for std in values["-std"] + values["--std"] if "++" in std]
    return Flags(
        include_dirs=folders(*_INCLUDE_FLAGS),
        defines=tuple(value for value in macros.values() if value),
        undefines=tuple(name for name, value in macros.items() if value is None),
        std=standards[-1] if standards else None,
        libraries=tuple(dict.fromkeys(values["-l"])),
        library_dirs=folders("-L"),
        files=files,
    )
