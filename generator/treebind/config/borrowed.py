"""Flags that other tools supply: pkg-config, and a compilation database."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Sequence

from treebind.base.diagnostics import Location, TreebindError
from treebind.base.paths import short_path
from treebind.base.patterns import regex
from treebind.base.structs import replace
from treebind.base.text import read_text
from treebind.config.flags import Flags

_LONG_NAMES = {
    "--include-path": "-I",
    "--include-directory": "-I",
    "--system-include": "-isystem",
    "-iquote": "-I",
    "-idirafter": "-isystem",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--std": "-std",
    "--pre-include": "-include",
    "--include": "-include",
    "-imacros": "-include",
}
_WITH_VALUE = sorted({*_LONG_NAMES, *_LONG_NAMES.values(), "-L", "-include-pch"}, key=len, reverse=True)
_FORWARDING = ("-Xcompiler", "--compiler-options", "-Xclang", "-Xpreprocessor")
_RESPONSE_FILE = ("--options-file", "-optf")
_DEFINES_MACROS = regex(r"-m(?!axrregcount|llvm|32|64)[\w.=+-]+|-f(openmp|fast-math|(un)?signed-char)|-pthread")
_MOST_NESTED_FILES = 20


def _value_of(word: str, flag: str, remaining: Iterator[str]) -> str:
    """Joined to the flag, after `=`, or in the next word."""
    return word.removeprefix(flag).removeprefix("=") or next(remaining, "")


def _flattened(words: Iterable[str], folder: str, read: list[str], depth: int = 0) -> Iterator[str]:
    """With response files read, and what nvcc or clang forwards to another stage taken as given."""
    remaining = iter(words)
    for word in remaining:
        if flag := next((flag for flag in ("@", *_RESPONSE_FILE) if word.startswith(flag)), None):
            read.append(path := os.path.normpath(os.path.join(folder, _value_of(word, flag, remaining))))
            if depth > _MOST_NESTED_FILES:
                raise TreebindError("compile-commands", "this response file includes itself", Location(path))
            yield from _flattened(shlex.split(read_text(path)), folder, read, depth + 1)
        elif flag := next((flag for flag in (*_FORWARDING, "-Wp,") if word.startswith(flag)), None):
            yield from _value_of(word, flag, remaining).replace(",", " ").split()
        else:
            yield word


def read_compiler_flags(words: Iterable[str], folder: str) -> Flags:
    """The part of a gcc, clang or nvcc command line, run in `folder`, that says how to read headers."""
    found: list[tuple[str, str]] = []
    remaining = iter(words)
    for word in remaining:
        flag = next((flag for flag in _WITH_VALUE if word.startswith(flag)), None)
        if flag and not word.startswith("-stdlib"):
            found.append((_LONG_NAMES.get(flag, flag), _value_of(word, flag, remaining)))
        elif _DEFINES_MACROS.fullmatch(word):
            found.append(("", word))

    def values(flag: str) -> tuple[str, ...]:
        return tuple(value for each, value in found if each == flag)

    def paths(flag: str) -> tuple[str, ...]:
        return tuple(os.path.normpath(os.path.join(folder, value)) for value in values(flag))

    # A name that is not beside the build is searched for as any include is. CMake's own only speeds builds up.
    forced = zip(paths("-include"), values("-include"), strict=True)
    return Flags(
        include_dirs=paths("-I") + paths("-isystem"),
        macros=tuple(("D" if flag == "-D" else "U", value) for flag, value in found if flag in ("-D", "-U")),
        std=next((std for std in reversed(values("-std")) if "++" in std), ""),
        library_dirs=paths("-L"),
        forced_includes=tuple(p if os.path.isfile(p) else name for p, name in forced if "cmake_pch" not in name),
        target_flags=values(""),
    )


def implied_macros(target_flags: Sequence[str], location: Location | None) -> tuple[str, ...]:
    """The definitions that flags such as `-mavx2` add, which only the compiler knows."""

    def predefined(flags: Sequence[str]) -> list[str]:
        command = [*shlex.split(os.environ.get("CXX") or "c++"), *flags, "-xc++", "-dM", "-E", os.devnull]
        fix = "set CXX to the compiler that the flags are meant for"
        return os.fsdecode(_run(command, target_flags, "compile-commands", location, fix)).splitlines()

    usual = set(predefined(()))
    return tuple(sorted(line for line in predefined(target_flags) if line not in usual))


def _run(command: Sequence[str], subject: Sequence[str], code: str, location: Location | None, fix: str) -> bytes:
    try:
        done = subprocess.run(command, capture_output=True, check=False)
    except OSError:
        raise TreebindError(code, f"cannot run {command[0]}", location, fix) from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise TreebindError(code, f"{command[0]} failed for {', '.join(subject)}: {cause}", location, fix)
    return done.stdout


def ask_pkg_config(packages: Sequence[str], location: Location | None) -> Flags:
    """Linker flags keep their order, which gives them their meaning."""

    def ask(question: str) -> list[str]:
        command = [os.environ.get("PKG_CONFIG", "pkg-config"), question, "--", *packages]
        fix = "install pkg-config and the library's development package, or set PKG_CONFIG_PATH"
        # Each byte of a character may have a backslash of its own, so the words are split as bytes.
        words = shlex.split(_run(command, packages, "pkg-config", location, fix).decode("latin-1"))
        return [os.fsdecode(word.encode("latin-1")) for word in words]

    compiling, linking = ask("--cflags"), ask("--libs")
    folders = read_compiler_flags(linking, os.getcwd()).library_dirs
    return replace(read_compiler_flags(compiling, os.getcwd()), library_dirs=folders, link_flags=tuple(linking))


def read_compile_commands(path: str, header: str, read: list[str]) -> Flags:
    """The flags of the source that is nearest to `header`: by name, then by folder. Adds to `read` what it reads."""

    def nearness(entry: dict[str, str]) -> tuple[bool, int]:
        source = os.path.normpath(os.path.join(os.path.dirname(path), entry["directory"], entry["file"]))
        stems = {os.path.splitext(os.path.basename(file))[0] for file in (source, header)}
        return len(stems) == 1, len(os.path.commonpath([source, header]))

    try:
        entry = max(json.loads(read_text(path)), key=nearness)
        folder = os.path.join(os.path.dirname(path), entry["directory"])
        words = entry.get("arguments") or shlex.split(entry["command"])
        return replace(read_compiler_flags(_flattened(words, folder, read), folder), library_dirs=())
    except OSError as error:
        message = f"cannot read the response file {short_path(os.fspath(error.filename))}"
        raise TreebindError("compile-commands", message, Location(path), "configure the build again") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        fix = "make it with: cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        raise TreebindError("compile-commands", "this is not a compilation database", Location(path), fix) from None
