"""Writing files so that neither a reader nor a later run sees half of one."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path


def encode(content: str | bytes) -> bytes:
    return content.encode(errors="surrogateescape") if isinstance(content, str) else content


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def partial_path(path: Path) -> Path:
    """Where a file is written before it takes its place. The name is fixed, so a later run can tidy it away."""
    return path.with_name(f".{path.name}.treebind-partial")


def write_if_changed(path: Path, content: str | bytes) -> bool:
    """Replace a file atomically unless it has this content. Concurrent callers must hold a lock on its folder."""
    data = encode(content)
    if read_if_present(path) == data:
        return False
    write_all([(path, data)])
    return True


def write_all(files: Sequence[tuple[Path, str | bytes]]) -> None:
    """Replace files in order, but none until all are written in full, so that a full disk changes nothing."""
    parents = {path.parent for path, _ in files}
    absent = {folder for parent in parents for folder in (parent, *parent.parents) if not folder.exists()}
    partials = {path: partial_path(path) for path, _ in files}
    try:
        for path, content in files:
            try:
                if (parent := path.parent) in parents:
                    parent.mkdir(parents=True, exist_ok=True)
                    parents.remove(parent)
                partials[path].write_bytes(encode(content))
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
        for path, partial in partials.items():
            partial.replace(path)
    except BaseException:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()
        for folder in sorted(absent, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder, and wait for other runs to finish with it. The system frees the lock if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
