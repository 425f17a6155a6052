"""Measures treebind beside its peers, in CPU time, and prints a Markdown table. docs/benchmarks.md has the method."""

import argparse
import json
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import building
import callbacks
import calls
import generating
import large_modules
import parsing
from measure import TABLE_HEAD, Bench, BenchmarkError, Figure

from treebind import __version__

CASES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "generate": generating.generate,
    "parse": parsing.parse_corpus,
    "parse-all": parsing.parse_everything,
    "scaling": parsing.scaling,
    "build": building.against_swig,
    "edit": building.after_an_edit,
    "c10": large_modules.build_c10,
    "import": large_modules.many_classes,
    "calls": calls.calls,
    "callbacks": callbacks.callbacks,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="measured runs of each contender (default: 5)")
    default = Path(__file__).resolve().parents[2] / "build/benchmarks"
    parser.add_argument("--keep", type=Path, default=default, metavar="DIR", help="where the peers are installed")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the ratios, for benchmarks/gpu/chart.py")
    args = parser.parse_args()
    if unknown := set(args.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    status = 0
    versions: dict[str, None] = {}
    figures = []
    print(TABLE_HEAD)
    for name in args.cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                for figure in CASES[name](Bench(Path(scratch), args.keep.resolve(), args.rounds, versions)):
                    print(figure.row(), flush=True)
                    figures.append(figure.summary())
            except (BenchmarkError, OSError) as error:
                print(f"{name}: {error}", file=sys.stderr)
                status = 1
    print(f"\nMedian (lowest to highest) of {args.rounds} runs on {_processor()}, {os.cpu_count()} cores.")
    print(f"treebind {__version__}, Python {platform.python_version()}, {', '.join(versions)}")
    if args.json:
        args.json.write_text(json.dumps({"subject": "treebind", "results": figures}, indent=1) + "\n")
    return status


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


if __name__ == "__main__":
    sys.exit(main())
