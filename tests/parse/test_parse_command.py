"""`treebind parse`, and its Python counterpart."""

import json

import pytest

import treebind

HEADER = """
    namespace geo {
    struct Point { const int x; static Point origin(); double norm(int order = 2) const; private: int y; };
    enum Axis { X = 4 };
    template <class T> T same(T);
    }
"""


@pytest.fixture
def folder(tmp_path, write_files):
    return write_files(tmp_path, {"include/geo/point.h": HEADER})


def test_list(run_cli, folder):
    result = run_cli("parse", "include/geo/point.h", "-Iinclude", "--format", "list", cwd=folder)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert list(rows[0]) == ["kind", "name", "params", "value", "const", "static", "file", "line"]
    assert [tuple(row.values()) for row in rows] == [
        ("class", "geo::Point", None, None, False, False, "geo/point.h", 2),
        ("method", "geo::Point::norm", 1, None, True, False, "geo/point.h", 2),
        ("method", "geo::Point::origin", 0, None, False, True, "geo/point.h", 2),
        ("field", "geo::Point::x", None, None, True, False, "geo/point.h", 2),
        ("enum", "geo::Axis", None, None, False, False, "geo/point.h", 3),
        ("enumerator", "geo::Axis::X", None, 4, False, False, "geo/point.h", 3),
    ]
    headers = treebind.read_headers(folder / "include/geo", include_dirs=[folder / "include"])
    assert [json.dumps(row._asdict()) for row in headers.rows()] == result.stdout.splitlines()


def test_json_is_the_whole_model(run_cli, folder):
    data = json.loads(run_cli("parse", "include/geo/point.h", cwd=folder).stdout)
    point, _, same = data["declarations"]
    assert (data["format_version"], point["node"], point["members"][3]["access"]) == (1, "Record", "private")
    assert point["members"][2]["parameters"][0]["default"] == {
        "node": "Expression",
        "text": "2",
        "code": "2",
        "value": 2,
    }
    assert same["template"] == [{"node": "TemplateParameter", "name": "T", "kind": "type"}]
    assert data == treebind.read_headers(folder / "include/geo/point.h").as_data()


def test_tree(run_cli, tmp_path, write_files):
    write_files(tmp_path, {"a.h": "int x;\nint f() { return 1; }\n"})
    result = run_cli("parse", "a.h", "--format", "tree", "--max-nodes", "4", cwd=tmp_path)
    assert result.stdout.splitlines() == [
        "translation_unit",
        "  declaration",
        '    primitive_type "int"',
        '    identifier "x"',
        '    ; ";"',
        "  function_definition (+13 nodes collapsed)",
    ]
    assert 'number_literal "1"' in treebind.syntax_tree(tmp_path / "a.h")


def test_bad_use(run_cli, tmp_path, write_files):
    write_files(tmp_path, {"empty.h": "// Nothing.\n"})
    assert (
        "no declarations in empty.h" in run_cli("parse", "empty.h", "--format", "list", cwd=tmp_path, status=2).stderr
    )
    assert "--format tree" in run_cli("parse", "empty.h", "--max-nodes", "3", cwd=tmp_path, status=2).stderr
    with pytest.raises(treebind.TreebindError, match="absent.h"):
        treebind.read_headers(tmp_path / "absent.h")


def test_public_names():
    expected = ["Diagnostic", "Headers", "Row", "TreebindError", "__version__", "read_headers", "syntax_tree"]
    assert [name for name in treebind.__all__ if hasattr(treebind, name)] == expected
    assert not hasattr(treebind, "read_model")
