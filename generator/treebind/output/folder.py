"""The output folder. Its manifest lists treebind's own files: no other is ever overwritten or deleted."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from treebind.base.diagnostics import Location, TreebindError
from treebind.base.files import encode, locked, partial_path, read_if_present, write_all, write_if_changed
from treebind.base.paths import short_path

MANIFEST = "treebind-manifest.txt"
MANIFESTS = "treebind-manifest.*txt"
REPORT = "report.json"
_TITLE = "# The files that treebind owns in this folder. Format "
_FORMAT = "1"


class Changes(Struct, frozen=True):
    written: tuple[str, ...]
    removed: tuple[str, ...]


class Difference(Struct, frozen=True):
    """A file that is not as a run would leave it. None stands for a file that is absent, or should be."""

    name: str
    present: bytes | None
    wanted: bytes | None


def manifest_name(module: str) -> str:
    """A package may have several modules inside it, so each of those has a manifest of its own."""
    return f"treebind-manifest.{module}.txt" if "." in module else MANIFEST


class OutputFolder:
    def __init__(self, path: str, module: str = "") -> None:
        self.path, self._manifest = Path(path), manifest_name(module)
        blocker = next(folder for folder in (self.path, *self.path.parents) if os.path.lexists(folder))
        if not blocker.is_dir():
            message = f"cannot make the output folder: {short_path(str(blocker))} is a file"
            raise TreebindError("bad-output", message, fix="choose another folder with -o")

    def write(self, files: Mapping[str, str], extension: tuple[str, bytes] | None = None) -> Changes:
        """Bring the folder up to date. A compiled `extension` belongs to one machine, so the manifest omits it."""
        with locked(self.path):
            owned = self.claim(files, extension[0] if extension else None)
            stale = sorted(owned - files.keys() - self._of_neighbours())
            changed: dict[str, str | bytes] = {n: files[n] for n in sorted(files) if not self._holds(n, files[n])}
            if extension and read_if_present(self.path / extension[0]) != extension[1]:
                changed[extension[0]] = extension[1]
            # Listing both the old and the new files first lets a later run finish the job if this one is killed.
            listing = _manifest(owned | files.keys())
            first = {} if self._holds(self._manifest, listing) else {self._manifest: listing}
            self._sweep(owned | files.keys())
            write_all([(self.path / name, content) for name, content in {**first, **changed}.items()])
            removed = [name for name in [*self._orphaned_extensions(stale), *stale] if self._remove(name)]
            if not self._holds(self._manifest, _manifest(files)):
                write_if_changed(self.path / self._manifest, _manifest(files))
        return Changes(tuple(changed), tuple(removed))

    def claim(self, files: Mapping[str, str], extension: str | None = None) -> set[str]:
        """The files that treebind owns now. Raises if writing `files` would replace anything else."""
        owned = self._listed(self._manifest)
        ours = owned | self._of_neighbours()
        blocked = {folder for folder in _folders_of(files) if self._is_blocked(folder)}
        foreign = [
            name
            for name in files
            if os.path.dirname(name) in blocked or self._is_in_the_way(name, files[name], name in ours)
        ]
        if extension and os.path.lexists(self.path / extension) and not _is_our_extension(self.path / extension):
            foreign.append(extension)
        if foreign:
            names = ", ".join(short_path(str(self.path / name)) for name in sorted(foreign))
            fix = "move what is in the way, or choose another folder with -o"
            raise TreebindError("foreign-file", f"refusing to overwrite what treebind did not write: {names}", fix=fix)
        return owned

    def differences(self, files: Mapping[str, str]) -> list[Difference]:
        """What `write` would change, the report aside."""
        wanted = {**files, self._manifest: _manifest([*files, REPORT])}
        differences = (
            Difference(name, self._read(name), _text(encode(wanted[name])) if name in wanted else None)
            for name in sorted((self._listed(self._manifest) - self._of_neighbours() | wanted.keys()) - {REPORT})
        )
        return [difference for difference in differences if difference.present != difference.wanted]

    def _read(self, name: str) -> bytes | None:
        data = read_if_present(self.path / name)
        return None if data is None else _text(data)

    def _holds(self, name: str, content: str) -> bool:
        return self._read(name) == _text(encode(content))

    def _sweep(self, names: Iterable[str]) -> None:
        """Removes the halves that a killed run left, of files that its manifest may not have listed yet."""
        for folder in {self.path, *(self.path / folder for folder in _folders_of(names))}:
            for half in folder.glob(partial_path(Path("*")).name):
                half.unlink(missing_ok=True)

    def _of_neighbours(self) -> set[str]:
        """The files of the folder's other modules. They share the runtime's."""
        others = (path.name for path in self.path.glob(MANIFESTS) if path.name != self._manifest)
        return {name for other in others for name in self._listed(other)}

    def _listed(self, manifest: str) -> set[str]:
        data = self._read(manifest)
        if not data:
            return set()
        title, *names = data.decode("utf-8-sig", errors="surrogateescape").split("\n")
        if title != _TITLE + _FORMAT:
            problem = "was written by a newer treebind" if title.startswith(_TITLE) else "is damaged"
            fix = "upgrade treebind" if title.startswith(_TITLE) else "restore it, or generate into an empty folder"
            raise TreebindError("bad-manifest", f"the manifest {problem}", Location(str(self.path / manifest), 1), fix)
        return {name for name in names if name and self._is_inside(name)}

    def _is_inside(self, name: str) -> bool:
        if "\0" in name or os.path.isabs(name) or ".." in Path(name).parts or not Path(name).parts:
            return False
        return (self.path / name).parent.resolve().is_relative_to(self.path.resolve())

    def _is_blocked(self, folder: str) -> bool:
        """Whether something else stands where a folder, or one above it, must be."""
        paths = (self.path / each for each in (Path(folder), *Path(folder).parents))
        return any(os.path.lexists(path) and not path.is_dir() for path in paths)

    def _is_in_the_way(self, name: str, content: str, owned: bool) -> bool:
        path = os.path.join(self.path, name)
        return os.path.lexists(path) and (os.path.isdir(path) or not (owned or self._holds(name, content)))

    def _orphaned_extensions(self, stale: Iterable[str]) -> Iterator[str]:
        for name in stale:
            package, _, rest = name.rpartition("/")
            if rest == "__init__.py" and (short_name := Path(package).name).isidentifier():
                found = (self.path / package).glob(f"_{short_name}.*so")
                yield from (f"{package}/{path.name}" for path in found if _is_our_extension(path))

    def _remove(self, name: str) -> bool:
        path = self.path / name
        existed = path.is_symlink() or path.is_file()
        if existed:
            path.unlink()
        with suppress(OSError):
            partial_path(path).unlink()
        with suppress(OSError):  # The first folder that is not empty ends the climb.
            for parent in Path(name).parents[:-1]:
                (self.path / parent).rmdir()
        return existed


def _folders_of(names: Iterable[str]) -> set[str]:
    return set(map(os.path.dirname, names))


def _text(data: bytes) -> bytes:
    """Git may check text out with CRLF, which does not make it stale."""
    return data.replace(b"\r\n", b"\n")


def _manifest(names: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in (_TITLE + _FORMAT, *sorted(set(names))))


def _is_our_extension(path: Path) -> bool:
    return b"treebind" in (read_if_present(path) or b"")
