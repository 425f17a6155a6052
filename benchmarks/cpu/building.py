"""The whole of `treebind build`, from a header to a module: beside SWIG, and after an edit."""

import shutil
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import corpus
from measure import Bench, Figure, Run, require, seconds

_TINYXML2, _BOX2D = Path("/usr/include/tinyxml2.h"), Path("/usr/include/box2d")
_INTERFACE = "%module by_swig\n%{\n#include <tinyxml2.h>\n%}\n#define TINYXML2_LIB\n%include <tinyxml2.h>\n"
_CHECK = """import sys; sys.path[:0] = ['out', '.']; import {} as tx
document = tx.XMLDocument(); document.Parse('<a x="7"/>'); print(document.RootElement().IntAttribute('x'))"""


def against_swig(bench: Bench) -> Iterator[Figure]:
    require(_TINYXML2.exists(), f"{_TINYXML2} is needed: install libtinyxml2-dev")
    (bench.scratch / "by_swig.i").write_text(_INTERFACE)
    swig = bench.peer_python("swig==4.5.1").with_name("swig")
    versions = count()

    def ours(opt: int) -> Run:
        """The header is new each time, so the cache holds only the runtime."""
        shutil.rmtree(bench.scratch / "out", ignore_errors=True)
        (bench.scratch / "tx.h").write_text(f"{_TINYXML2.read_text()}// {next(versions)}\n")
        return bench.treebind("build", "tx.h", "-ltinyxml2", "--module", "tx", "-o", "out", "--opt", str(opt))

    def theirs(opt: int) -> Run:
        wrapped = bench.run([swig, "-c++", "-python", f"-I{_TINYXML2.parent}", "-o", "by_swig.cpp", "by_swig.i"])
        flags = ["-std=c++17", f"-O{opt}", "-shared", "-fPIC", "-fvisibility=hidden"]
        flags.append(f"-I{sysconfig.get_path('include')}")
        compiled = bench.run([corpus.compiler(), *flags, "by_swig.cpp", "-ltinyxml2", "-o", "_by_swig.so"])
        return compiled._replace(seconds=wrapped.seconds + compiled.seconds)

    for opt, target in ((0, 1.5), (2, 1.0)):
        shutil.rmtree(bench.scratch / "cache", ignore_errors=True)
        first = ours(opt)
        runs = bench.race({"ours": partial(ours, opt), "swig": partial(theirs, opt)})
        for module in ("tx", "by_swig"):
            require(bench.run([sys.executable, "-c", _CHECK.format(module)]).output == "7\n", f"{module} is wrong")
        warm, peer = seconds(runs["ours"]), seconds(runs["swig"])
        yield Figure(f"Building tinyxml2 at -O{opt}", warm, "SWIG", peer, target, note="both are called")
        yield Figure("The same, with the runtime to compile", [first.seconds], "SWIG", peer)
    bench.versions[bench.run([corpus.compiler(), "--version"]).output.splitlines()[0]] = None


def after_an_edit(bench: Bench) -> Iterator[Figure]:
    require(_BOX2D.exists(), f"{_BOX2D} is needed: install libbox2d-dev")
    shutil.copytree(_BOX2D, bench.scratch / "box2d")
    header = bench.scratch / "box2d/b2_gear_joint.h"
    original = header.read_text()
    build = partial(bench.treebind, "build", "box2d", "-I.", "-lbox2d", "--module", "b2", "-o", "out", "--opt", "2")

    def whole() -> Run:
        shutil.rmtree(bench.scratch / "out", ignore_errors=True)
        header.write_text(original)
        return build()

    def edited() -> Run:
        header.write_text(f"{original}#pragma once\ninline int b2Added() {{ return 7; }}\n")
        return build()

    runs = bench.race({"whole": whole, "edited": edited})
    check = "import sys; sys.path[:0] = ['out']; import b2; print(b2.b2Added())"
    require(bench.run([sys.executable, "-c", check]).output == "7\n", "the added function is not bound")
    work = "Rebuilding Box2D after an edit"
    yield Figure(
        work, seconds(runs["edited"]), "building it all", seconds(runs["whole"]), 0.4, note="the addition runs"
    )
