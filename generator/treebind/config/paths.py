"""Expands the variables, folders and globs in the paths that a user writes."""

import glob
import os
from collections.abc import Iterable

from msgspec import Struct, field

from treebind.base.cuda_toolkit import cuda_home
from treebind.base.diagnostics import Location, TreebindError
from treebind.base.folders import package_folder
from treebind.base.paths import is_below, short_path
from treebind.base.patterns import regex
from treebind.config.convert import suggestion
from treebind.config.document import reason

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh")
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".cu")
_VARIABLE = regex(r"\$\{([^}]*)\}")


class Expander(Struct):
    """Remembers what it consulted, since a change there changes its answers."""

    paths: list[str] = field(default_factory=list)
    environment: list[str] = field(default_factory=list)

    def path(self, text: str, base: str, location: Location | None) -> str:
        """A configuration's path: `${NAME}`, `${NAME:-default}`, `${package:name}` and `~` are replaced."""
        expanded = _VARIABLE.sub(lambda match: self._variable(match[1], location), text)
        self.environment += ["HOME"] * expanded.startswith("~")
        return os.path.normpath(os.path.join(base, os.path.expanduser(expanded)))

    def _variable(self, text: str, location: Location | None) -> str:
        name, has_default, default = text.partition(":-")
        if name.startswith("package:"):
            package = name.removeprefix("package:")
            self.environment.append("PYTHONPATH")
            value = package_folder(package)
            problem, fix = f"the Python package `{package}` is not installed", "install it beside treebind"
        else:
            self.environment.append(name)
            value = os.environ.get(name) or (cuda_home() if name == "CUDA_HOME" else None)
            problem = f"the environment variable {name} is not set"
            fix = f"set it, or give a default: ${{{name}:-/some/folder}}"
        if not value and not has_default:
            raise TreebindError("unset-variable", problem, location, fix)
        return value or default

    def files(self, patterns: Iterable[str], location: Location | None, *, folders: bool) -> list[str]:
        """The readable files that absolute paths and globs name, each once; with `folders`, the headers in those."""
        found: dict[tuple[int, int], str] = {}
        for pattern in patterns:
            try:
                for path in self._expand(pattern, location, folders):
                    with open(path, "rb", buffering=0) as file:
                        status = os.fstat(file.fileno())
                    found.setdefault((status.st_dev, status.st_ino), path)
            except OSError as error:
                path = os.fspath(error.filename or pattern)
                message = f"cannot read {short_path(path)}: {reason(error)}"
                raise TreebindError("unreadable-input", message, location, _similar_file(path)) from None
        return list(found.values())

    def sources(self, patterns: Iterable[str], location: Location | None) -> list[str]:
        """The files that paths and globs name, and the sources anywhere below folders. They need only exist."""
        found = []
        for pattern in patterns:
            if os.path.isdir(pattern):
                paths = self._sources_below(pattern)
                if not paths:
                    message = f"there are no C, C++ or CUDA sources in {short_path(pattern)}"
                    raise TreebindError("no-inputs", message, location)
            else:
                paths = self._expand(pattern, location, folders=False)
            for path in paths:
                if not os.path.exists(path):
                    message = f"the implementation file {short_path(path)} does not exist"
                    raise TreebindError("unreadable-input", message, location, _similar_file(path))
            self.paths += paths
            found += paths
        return found

    def _sources_below(self, folder: str) -> list[str]:
        """Without hidden folders, CMake's build trees and treebind's own output."""
        found: list[str] = []
        for parent, folders, names in os.walk(folder):
            if parent != folder and any(name == "CMakeCache.txt" or name.endswith("-recipe.cmake") for name in names):
                folders.clear()
                continue
            self.paths.append(parent)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
            sources = [name for name in sorted(names) if name.lower().endswith(SOURCE_SUFFIXES) and name[0] != "."]
            found += (os.path.join(parent, name) for name in sources)
        return found

    def _expand(self, pattern: str, location: Location | None, folders: bool) -> list[str]:
        if folders and os.path.isdir(pattern):
            self.paths.append(pattern)
            names = (name for name in sorted(os.listdir(pattern)) if name.lower().endswith(HEADER_SUFFIXES))
            paths = [os.path.join(pattern, name) for name in names if not name.startswith(".")]
            problem = f"there are no headers directly in {short_path(pattern)}"
            fix = f"for those in its subfolders, give a quoted glob: '{short_path(pattern)}/**/*.h'"
        elif glob.has_magic(pattern) and not os.path.lexists(pattern):
            root = pattern
            while not os.path.isdir(root):
                root = os.path.dirname(root)
            rest = os.path.relpath(pattern, root)
            parents = glob.glob(os.path.join(os.path.dirname(rest), ""), root_dir=root, recursive=True)
            self.paths += [root, *(os.path.normpath(os.path.join(root, parent)) for parent in parents)]
            paths = sorted(os.path.join(root, name) for name in glob.glob(rest, root_dir=root, recursive=True))
            problem, fix = f"no file matches {short_path(pattern)}", ""
        else:
            return [pattern]
        if files := [path for path in paths if not os.path.isdir(path)]:
            return files
        raise TreebindError("no-inputs", problem, location, fix)


def _similar_file(path: str) -> str:
    folder, name = os.path.split(path)
    if os.path.lexists(path) or not os.access(folder, os.R_OK) or not os.path.isdir(folder):
        return ""
    return suggestion(name, os.listdir(folder))


def include_name(path: str, include_dirs: Iterable[str]) -> str:
    """How a source includes a header: from the deepest -I folder that holds it, else by its file name."""
    folder = max((folder for folder in include_dirs if is_below(path, folder)), key=len, default=os.path.dirname(path))
    return os.path.relpath(path, folder).replace(os.sep, "/")


def in_stable_order(inputs: Iterable[str], include_dirs: Iterable[str]) -> tuple[str, ...]:
    """An order that depends neither on how the inputs were listed nor on where the checkout is."""
    folders = tuple(include_dirs)
    return tuple(sorted(inputs, key=lambda path: (include_name(path, folders), path.split(os.sep)[::-1])))
