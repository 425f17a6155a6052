from concurrent.futures import ThreadPoolExecutor

import pytest

from treebind.build import precompiled
from treebind.build.toolchain import find_toolchain

FILES = {precompiled.HEADER: '#pragma once\n#include "part.h"', "cpp/treebind/part.h": "#pragma once\nstruct Part {};"}


@pytest.fixture
def precompile(tmp_path, monkeypatch):
    toolchain = find_toolchain()
    if not toolchain.is_gcc:
        pytest.skip("only GCC's headers are precompiled")
    monkeypatch.setenv("TREEBIND_CACHE_DIR", str(tmp_path / "cache"))

    def run(files=FILES, flags=()):
        return precompiled.precompile(files, toolchain, flags, run.messages.append)

    run.messages = []
    return run


def test_concurrent_builds_make_it_once_and_the_compiler_uses_it(precompile, tmp_path, write_files, run_program):
    with ThreadPoolExecutor(3) as pool:
        (header,) = set(pool.map(precompile, [FILES] * 3))
    assert len(precompile.messages) == 1
    source = '#include "treebind/treebind.h"\n#include "treebind/part.h"\nPart part;'
    folder = write_files(tmp_path / "build", {**FILES, "cpp/m.cpp": source})
    precompiled.link_into(folder, header)
    assert run_program("c++", "-H", "-c", "cpp/m.cpp", cwd=folder).stderr.startswith(f"! {precompiled.HEADER}.gch")


def test_it_is_keyed_on_the_flags_and_on_what_the_header_includes(precompile):
    header = precompile()
    assert precompile(FILES | {"cpp/treebind/unrelated.h": ""}) == header
    assert precompile(FILES | {"cpp/treebind/part.h": ""}) != header
    assert precompile(flags=["-O2"]) != header


def test_a_damaged_one_is_made_again(precompile):
    header = precompile()
    header.write_bytes(header.read_bytes()[:1000])
    assert precompile().stat().st_size > 1000


def test_the_least_recently_used_one_is_evicted(precompile, monkeypatch):
    first, second = precompile(flags=["-DA"]), precompile(flags=["-DB"])
    monkeypatch.setattr(precompiled, "_MOST_BYTES", first.stat().st_size * 2.5)
    precompile(flags=["-DA"])
    third = precompile(flags=["-DC"])
    assert [header.exists() for header in (first, second, third)] == [True, False, True]


def test_an_unusable_cache_only_costs_time(precompile, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert precompile() is None
