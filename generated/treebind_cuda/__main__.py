"""`python -m treebind_cuda`: diagnose an installation, or plot a memory snapshot."""

import argparse
import sys
from pathlib import Path

from treebind_cuda._info import print_info
from treebind_cuda._plot import render_page
from treebind_cuda._timeline import SnapshotError, read_timelines


def plot(snapshot: Path, output: Path | None) -> int:
    output = output or snapshot.with_name(snapshot.stem + ".html")
    try:
        page = render_page(snapshot.name, read_timelines(snapshot))
        if output.exists() and output.samefile(snapshot):
            raise SnapshotError(f"{output} is the snapshot itself: name another file with -o")
        output.write_text(page, encoding="utf-8", errors="replace")
    except (OSError, SnapshotError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(output)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m treebind_cuda")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="describe the installation, and try it out")
    plotting = commands.add_parser("plot", help="turn a memory snapshot into a self-contained HTML timeline")
    plotting.add_argument("snapshot", type=Path, help="a file from dump_snapshot(), ours or PyTorch's")
    plotting.add_argument("-o", "--output", type=Path, help="the page to write (default: beside the snapshot)")
    arguments = parser.parse_args()
    return print_info() if arguments.command == "info" else plot(arguments.snapshot, arguments.output)


if __name__ == "__main__":
    sys.exit(main())
