"""The command line. Each command is a module with `add_arguments(parser)` and `run(args, console) -> int`."""

import gc
import os
import sys

SUCCESS, FINDING, FAILURE = 0, 1, 2


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return the exit status. With no `argv`, the process is ours and ends here."""
    if argv is not None:
        return _run(argv)
    # The stages keep nearly all that they make, so collecting it, or freeing it at exit, only costs time.
    gc.disable()
    status = _run(sys.argv[1:])
    is_monitored = sys.version_info >= (3, 12) and any(map(sys.monitoring.get_tool, range(6)))
    if is_monitored or sys.gettrace() or sys.getprofile():  # Such a tool has yet to write its results.
        return status
    os._exit(status)  # Whatever prints has flushed.


def _run(argv: list[str]) -> int:
    if argv[:1] == ["generate"]:
        from treebind.cache.replay import replay

        if (status := replay(argv)) is not None:
            return status

    from treebind.cli.dispatch import dispatch

    return dispatch(argv)
