"""The command line. Each command is a module with `add_arguments(parser)` and `run(args, console) -> int`."""

import sys

SUCCESS, FINDING, FAILURE = 0, 1, 2


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    from treebind.cli.dispatch import dispatch

    return dispatch(sys.argv[1:] if argv is None else argv)
