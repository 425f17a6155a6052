"""The state of a path, and whether it still holds. Content decides; a file's status only saves reading it."""

import os
import stat
import time

Status = tuple[int, int, int, int]
"""Size, times of modification and of change in nanoseconds, and inode."""
State = tuple[Status | None, str]
"""A status, if an equal one proves that nothing changed, and a digest of the content."""
FileStamp = tuple[Status, str]
"""A file's status and digest when it was read. While the status is unchanged, so is the content."""

ABSENT: State = (None, "absent")
NO_FILE: State = (None, "no file")
"""Absent or a folder, which are the same to an `#include`."""
UNKNOWN: State = (None, "unknown")
"""Holds for nothing."""
_COARSEST_CLOCK_NS = 2_000_000_000


def status_of(found: os.stat_result) -> Status:
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def digest_of(data: bytes) -> str:
    from hashlib import sha256

    return sha256(data).hexdigest()


def known_state(status: Status, digest: str, read_after_ns: int) -> State:
    """A file that changed just before it was read could change again with no new time, so its status proves nothing."""
    return (status if status[2] < read_after_ns - _COARSEST_CLOCK_NS else None), digest


def observe(path: str, unchanged_since_ns: int | None = None) -> State:
    """The present state of a file, or of a folder's listing. It is unknown if it changed after the given time."""
    now = time.time_ns()
    try:
        found = os.stat(path)
        if unchanged_since_ns is not None and unchanged_since_ns < found.st_ctime_ns <= now:
            return UNKNOWN
        if stat.S_ISDIR(found.st_mode):
            digest = "folder " + digest_of(b"/".join(_listing(path)))
        elif stat.S_ISREG(found.st_mode):
            with open(path, "rb", buffering=0) as file:
                digest = digest_of(file.read())
        else:
            digest = "special"
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except OSError:
        return None, "unreadable"
    return known_state(status_of(found), digest, now)


def _listing(folder: str) -> list[bytes]:
    """Hidden files and editors' backups are never inputs."""
    names = os.listdir(os.fsencode(folder))
    return sorted(name for name in names if not name.startswith((b".", b"__pycache__")) and not name.endswith(b"~"))


def verify(states: dict[str, State]) -> dict[str, State] | None:
    """None if any path has changed. Otherwise the states that can now be checked more quickly."""
    quicker = {}
    for path, state in states.items():
        if state == NO_FILE:
            if os.path.isfile(path):
                return None
        elif not _has_status(path, state[0]):
            present = observe(path)
            if present[1] != state[1]:
                return None
            if present[0]:
                quicker[path] = present
    return quicker


def _has_status(path: str, status: Status | None) -> bool:
    try:
        return status is not None and status == status_of(os.stat(path))
    except OSError:
        return False
