"""The command line. Each command is a module with `add_arguments(parser)` and `run(args, console) -> int`."""

import gc
import sys

SUCCESS, FINDING, FAILURE = 0, 1, 2


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    if argv is not None:
        return _run(argv)
    # The process is ours. The stages keep nearly all that they make, so collecting, at exit too, only costs time.
    gc.disable()
    status = _run(sys.argv[1:])
    gc.freeze()
    return status


def _run(argv: list[str]) -> int:
    if argv[:1] == ["generate"]:
        from treebind.cache.replay import replay

        if (status := replay(argv)) is not None:
            return status

    from treebind.cli.dispatch import dispatch

    return dispatch(argv)
