"""`treebind generate` against tsujikiri and litgen."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median

import corpus
from measure import Bench, Command, Figure, Run, require, seconds

_LITGEN = "litgen==0.22.0"
_LITGEN_SCRIPT = Path(__file__).with_name("peers") / "generate_with_litgen.py"
_LEAF = "c10/cuda/CUDAMiscFunctions.h"


def generate(bench: Bench) -> Iterator[Figure]:
    installed = corpus.torch_include(bench)
    root = bench.scratch / "include"
    shutil.copytree(installed / "c10", root / "c10")
    headers, flags = corpus.headers(root, "c10/core/*.h", "c10/cuda/*.h"), corpus.flags(root, installed)
    command: Command = ["generate", *flags, *headers, "--module", "c10", "-o", "out"]
    original = (root / _LEAF).read_text()
    edits = count()

    def cold() -> Run:
        for name in ("cache", "out"):
            shutil.rmtree(bench.scratch / name, ignore_errors=True)
        (root / _LEAF).write_text(original)
        return bench.treebind(*command)

    def unchanged() -> Run:
        run = bench.treebind(*command)
        require("is up to date" in run.output, "a run with nothing changed wrote files")
        return run

    def edited() -> Run:
        name = f"added_{next(edits)}"
        (root / _LEAF).write_text(f"{original}\nnamespace c10::cuda {{ inline int {name}(int x) {{ return x; }} }}\n")
        run = bench.treebind(*command)
        require(name in _text_of(bench.scratch / "out", "**/*.pyi"), "the added function is not bound")
        return run

    litgen: Command = [bench.peer_python(_LITGEN), _LITGEN_SCRIPT, "litgen_out", *headers]
    tsujikiri = _tsujikiri_command(bench, headers, flags)
    runs = bench.race(
        {
            "litgen": lambda: bench.run(litgen),
            "tsujikiri": lambda: bench.run(tsujikiri),
            "cold": cold,
            "unchanged": unchanged,
            "edited": edited,
            "python": lambda: bench.run([sys.executable, "-c", "pass"]),
        }
    )
    times = {name: seconds(results) for name, results in runs.items()}
    names = corpus.callable_names(bench.treebind("parse", "--format", "list", *flags, *headers).output)
    ours = _share(names, _text_of(bench.scratch / "out", "cpp/*.cpp"))
    work = f"Cold `generate`, {len(headers)} headers"
    for place, peer in enumerate(sorted(("tsujikiri", "litgen"), key=lambda name: median(times[name]))):
        note = f"function names emitted: {ours:.0%} and {_share(names, _text_of(bench.scratch, f'{peer}_out.cpp')):.0%}"
        yield Figure("The same" if place else work, times["cold"], peer, times[peer], None if place else 0.5, note=note)
    allowed = round(max(3, 0.1 / median(times["python"])), 1)
    yield Figure(
        "With nothing changed", times["unchanged"], "`python -c pass`", times["python"], allowed, note="no writes"
    )
    yield Figure("After adding to a leaf header", times["edited"], "cold", times["cold"], note="the addition is bound")


def _tsujikiri_command(bench: Bench, headers: list[Path], flags: list[str]) -> list[str | Path]:
    """One translation unit for all the headers, which is its quickest way."""
    (bench.scratch / "all.hpp").write_text("".join(f'#include "{header}"\n' for header in headers))
    source = {"path": "all.hpp", "parse_args": [*flags, *corpus.system_flags()]}
    (bench.scratch / "c10.input.yml").write_text(json.dumps({"source": source, "filters": {"namespaces": ["c10"]}}))
    program = bench.peer_python("tsujikiri==0.32.0").with_name("tsujikiri")
    targets = ("-t", "pybind11", "tsujikiri_out.cpp", "-t", "pyi", "tsujikiri_out.pyi")
    return [program, "-i", "c10.input.yml", "-j", "1", *targets]


def _text_of(folder: Path, pattern: str) -> str:
    return "\n".join(path.read_text() for path in folder.glob(pattern))


def _share(qualified_names: set[str], code: str) -> float:
    names = {name.rpartition("::")[2] for name in qualified_names if "operator" not in name}
    share = len(names & set(re.findall(r"\w+", code))) / len(names)
    require(share > 0.5, f"a generator emitted only {share:.0%} of the functions, so its time means nothing")
    return share
