"""`treebind parse` against libclang, and against itself on a tenth of the input."""

import os
from collections.abc import Iterator
from pathlib import Path

import corpus
from measure import Bench, Command, Figure, require, seconds

_LISTER = Path(__file__).with_name("peers") / "list_with_libclang.py"
_LEAST_AGREEMENT = 0.99
_UNIT = """
#define LIMIT_{n} ({n} + 1)
#define FIELD_{n}(type, name) type name##_{n} = LIMIT_{n};
#if LIMIT_{n} > 0
namespace part{n} {{
enum class Kind {{ first = LIMIT_{n}, second }};
/// A class with a base in the namespace before it.
struct Item : part{before}::Base {{
  FIELD_{n}(int, count)
  Kind kind(const Item& other, double scale = 1.5) const {{ return other.count_{n} ? Kind::first : Kind::second; }}
}};
struct Base {{}};
}}
#endif
"""


def parse_corpus(bench: Bench) -> Iterator[Figure]:
    root = corpus.torch_include(bench)
    patterns = ("c10/core/*.h", "c10/cuda/*.h", "ATen/cuda/CUDAGraph.h", "ATen/cuda/CUDAGeneratorImpl.h")
    headers = corpus.headers(root, *patterns)
    yield from _against_libclang(bench, f"Cold `parse`, {len(headers)} headers", corpus.flags(root), headers, 0.5)


def parse_everything(bench: Bench) -> Iterator[Figure]:
    root = corpus.torch_include(bench)
    umbrella = root / "torch/csrc/api/include/torch/all.h"
    flags = corpus.flags(root, umbrella.parents[1])
    rule = bench.run([corpus.compiler(), "-xc++", "-M", *flags, umbrella]).output
    reached = dict.fromkeys(Path(os.path.normpath(word)) for word in rule.split())
    headers = [path for path in reached if path.is_relative_to(root)]
    # The umbrella comes first, and libclang includes only that: some of the others have no guard.
    work = f"Cold `parse`, {len(headers):,} headers"
    yield from _against_libclang(bench, work, flags, headers, 0.6, "--first-only")


def _against_libclang(
    bench: Bench, work: str, flags: list[str], headers: list[Path], target: float, *options: str
) -> Iterator[Figure]:
    lister: Command = [
        bench.peer_python("libclang==18.1.1"),
        _LISTER,
        *options,
        *flags,
        *corpus.system_flags(),
        *headers,
    ]
    runs = bench.race(
        {
            "treebind": lambda: bench.treebind("parse", "--no-cache", "--format", "list", *flags, *headers),
            "listing": lambda: bench.run(lister),
            "parsing": lambda: bench.run([*lister, "--parse-only"]),
        }
    )
    ours, theirs = corpus.callable_names(runs["treebind"][-1].output), set(runs["listing"][-1].output.splitlines())
    agreement = len(ours & theirs) / len(ours | theirs)
    require(agreement >= _LEAST_AGREEMENT, f"treebind and libclang differ, as on {sorted(ours ^ theirs)[:10]}")
    peak = max(run.peak_bytes for run in runs["treebind"]) / 1e6
    note = f"{agreement:.2%} of {len(theirs):,} function names agree; peak {peak:.0f} MB"
    samples = seconds(runs["treebind"])
    yield Figure(work, samples, "libclang", seconds(runs["listing"]), target, note=note)
    yield Figure("The same", samples, "libclang, listing nothing", seconds(runs["parsing"]))


def scaling(bench: Bench) -> Iterator[Figure]:
    """A ratio of 10 is linear. It is under that by the share of start-up."""
    sizes = {"small": 1_000, "large": 10_000}
    for name, size in sizes.items():
        units = (_UNIT.format(n=n + 1, before=n) for n in range(size))
        (bench.scratch / f"{name}.h").write_text("namespace part0 { struct Base {}; }\n" + "".join(units))
    command = ("parse", "--no-cache", "--format", "list")
    runs = bench.race(
        {"small": lambda: bench.treebind(*command, "small.h"), "large": lambda: bench.treebind(*command, "large.h")}
    )
    for name, size in sizes.items():
        require(len(corpus.callable_names(runs[name][-1].output)) == size, f"methods are missing from {name}.h")
    work = f"`parse` of one {(bench.scratch / 'large.h').stat().st_size / 1e6:.1f} MB header"
    yield Figure(work, seconds(runs["large"]), "a tenth of it", seconds(runs["small"]), 11, note="every method listed")
    large, small = ([run.peak_bytes / 1e6 for run in runs[name]] for name in ("large", "small"))
    yield Figure("Its peak memory", large, "a tenth of it", small, 11, unit="MB")
