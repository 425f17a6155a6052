"""Pairs of headers, and the changes between them."""

import json
import tomllib
from pathlib import Path

import pytest

from treebind.diff.changes import Kind

PAIRS = tomllib.loads(Path(__file__).with_name("pairs.toml").read_text())
ROWS = [pytest.param(verdict, *row, id=name) for verdict, rows in PAIRS.items() for name, row in rows.items()]
STANDARD = [
    "array",
    "chrono",
    "cmath",
    "cstdint",
    "filesystem",
    "functional",
    "limits",
    "map",
    "memory",
    "optional",
    "stdexcept",
    "string",
    "variant",
    "vector",
]
INCLUDES = "".join(f"#include <{name}>\n" for name in STANDARD)


@pytest.mark.parametrize(("verdict", "old", "new", "expected"), ROWS)
def test_pair(run_cli, tmp_path, verdict, old, new, expected):
    def diff(suffix):
        done = run_cli("diff", f"old{suffix}", f"new{suffix}", "--format", "json", cwd=tmp_path, status=None)
        assert done.status == int(verdict == "breaking"), done.stdout + done.stderr
        return json.loads(done.stdout)

    for side, text in {"old": old, "new": new}.items():
        (tmp_path / f"{side}.h").write_text(INCLUDES + text + "\n")
        run_cli("api", f"{side}.h", "-o", f"{side}.json", cwd=tmp_path)
    result = diff(".h")
    assert ", ".join(f"{change['kind']} {change['name']}" for change in result["changes"]) == expected
    assert result["verdict"] == verdict
    for change in result["changes"]:
        assert change["file"] in ("old.h", "new.h") and change["line"] > len(STANDARD)
        assert (change["example"] is not None) == (change["level"] == "breaking")
        compile(change["example"] or "", "example", "exec")
    # Snapshots lose nothing that the diff looks at, so one accept file serves both.
    assert [(c["id"], c["example"]) for c in diff(".json")["changes"]] == [
        (c["id"], c["example"]) for c in result["changes"]
    ]


def test_every_kind_has_a_pair_and_is_documented(repository):
    tested = {change.split()[0] for row in ROWS for change in row.values[3].split(", ") if change}
    assert tested == {kind.code for kind in Kind}
    manual = (repository / "docs/diff.md").read_text()
    for kind in Kind:
        assert f"| `{kind.code}` | {kind.description} |" in manual


def test_the_last_declaration_to_be_skipped_is_removed(run_cli, write_files, tmp_path):
    write_files(tmp_path, {"old.h": "int g(int a);", "new.h": "template <class T> int g(T a);"})
    assert "now skipped: it is a template" in run_cli("diff", "old.h", "new.h", cwd=tmp_path, status=1).stdout
    assert "can be bound" in run_cli("diff", "new.h", "new.h", cwd=tmp_path, status=2).stderr
