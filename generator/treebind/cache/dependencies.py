"""All that a generation depends on, each path in the state in which it was used."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib.util import find_spec

from treebind.base import states
from treebind.base.files import encode
from treebind.base.memo import remembering
from treebind.base.states import State
from treebind.config.settings import Settings
from treebind.model.unit import Model

_OWN_PACKAGES = ("treebind", "treebind_templates")
_LIBRARIES = ("jinja2", "tree_sitter", "tree_sitter_cpp")


def settings_states(settings: Settings, started_ns: int) -> dict[str, State]:
    return {path: states.observe(path, started_ns) for path in (*settings.provenance.paths, *settings.parse.inputs)}


def header_states(model: Model, started_ns: int) -> dict[str, State]:
    read = {
        path: states.known_state(*stamp, started_ns) for path, stamp in {**model.source_files, **model.files}.items()
    }
    probed = {path: states.observe(path, started_ns) for path in model.probed if path not in model.absent}
    return dict.fromkeys(model.absent, states.NO_FILE) | probed | read


def tool_states(started_ns: int) -> dict[str, State]:
    """The version alone would miss edits to a checkout, and upgrades of the libraries."""
    return {path: states.observe(path, started_ns) for path in tool_files()}


def output_states(folder: str, files: Mapping[str, str]) -> dict[str, State]:
    """From the content that was meant, since another run may have written the folder since."""
    return {os.path.join(folder, name): (None, states.digest_of(encode(text))) for name, text in files.items()}


def reusing_steps(settings: Settings) -> AbstractContextManager[None]:
    """Inside this, headers that have not changed since the last run into the same folder are not parsed again."""
    if not settings.parse.cache:
        return nullcontext()
    build = []
    for path in tool_files():
        with suppress(OSError):
            if stat.S_ISREG((found := os.stat(path)).st_mode):
                build.append((path, states.status_of(found)))
    return remembering(settings.output, states.digest_of(ascii(build).encode()))


def tool_files() -> Iterator[str]:
    for name in (*_OWN_PACKAGES, *_LIBRARIES):
        spec = find_spec(name)
        if spec is None or spec.origin is None:
            continue
        if name in _LIBRARIES:
            yield spec.origin
            continue
        for folder, subfolders, names in os.walk(os.path.dirname(spec.origin)):
            subfolders[:] = [subfolder for subfolder in subfolders if subfolder != "__pycache__"]
            yield folder
            yield from (os.path.join(folder, name) for name in names)
