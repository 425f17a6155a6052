"""The command line. Each command is a module with `add_arguments(parser)` and `run(args, console) -> int`."""

import sys

SUCCESS, FINDING, FAILURE = 0, 1, 2


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if argv[:1] == ["generate"]:
        from treebind.cache.replay import replay

        if (status := replay(argv)) is not None:
            return status

    from treebind.cli.dispatch import dispatch

    return dispatch(argv)
