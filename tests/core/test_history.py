"""History, snapshots and the plot."""

import pickle
import sys
from contextlib import suppress

import pytest

import treebind_cuda as tc

pytestmark = pytest.mark.usefixtures("fresh_allocator")


def make_weights(size):
    return tc.alloc(size)


def trace():
    return tc.memory_snapshot()["device_traces"][0]


@pytest.fixture
def snapshot_file(tmp_path):
    older = tc.alloc(777)
    tc.record_memory_history()
    kept = make_weights(3 << 20)
    older.close()
    eval(compile("tc.alloc(5000).close()", "<b>&\udcff.py", "eval"))
    with suppress(tc.OutOfMemoryError):
        tc.alloc(1 << 50)
    tc.dump_snapshot(tmp_path / "memory.pickle")
    yield tmp_path / "memory.pickle"
    kept.close()


@pytest.fixture
def plot(run_program):
    return lambda *arguments, status=0: run_program(
        sys.executable, "-m", "treebind_cuda", "plot", *arguments, status=status
    )


@pytest.mark.parametrize(
    ("settings", "grow", "shrink"),
    [("", "segment_map", "segment_unmap"), ("expandable_segments:False", "segment_alloc", "segment_free")],
)
def test_records_each_step_with_its_stack(fresh_allocator, settings, grow, shrink):
    fresh_allocator(settings)
    tc.record_memory_history()
    array = make_weights(1000)
    (segment,) = tc.memory_snapshot()["segments"]
    innermost = {"name": "make_weights", "filename": __file__, "line": make_weights.__code__.co_firstlineno + 1}
    assert segment["blocks"][0]["frames"][0] == innermost == trace()[1]["frames"][0]
    array.close()
    tc.empty_cache()
    steps = [(entry["action"], entry["size"]) for entry in trace() if entry["action"] != "snapshot"]
    assert steps == [
        (grow, 2 << 20),
        ("alloc", 1000),
        ("free_requested", 1000),
        ("free_completed", 1000),
        (shrink, 2 << 20),
    ]


def test_keeps_only_the_last_entries_and_can_stop():
    tc.record_memory_history(max_entries=3, stacks=False)
    for size in range(1, 10):
        tc.alloc(size).close()
    assert [(entry["size"], entry["frames"]) for entry in trace()] == [(9, [])] * 3
    tc.record_memory_history(False)
    tc.alloc(1).close()
    assert trace() == []


def test_the_file_is_the_snapshot(snapshot_file):
    snapshot = tc.memory_snapshot()
    for steps in filter(None, snapshot["device_traces"]):
        assert steps.pop()["action"] == "snapshot"  # the dump's own
    assert pickle.loads(snapshot_file.read_bytes()) == snapshot


def test_a_failed_dump_leaves_nothing_behind(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        tc.dump_snapshot(tmp_path / "missing" / "file")
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        tc.dump_snapshot(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_plot_draws_every_allocation_in_one_file(snapshot_file, plot):
    plot(snapshot_file)
    page = snapshot_file.with_suffix(".html").read_text()
    assert page.count("<rect") == 3 and "in make_weights" in page and "out of memory: 1024 TiB" in page
    assert "&lt;b&gt;&amp;" in page and "<b>" not in page and "http" not in page


def test_plot_refuses_other_files_and_never_runs_them(snapshot_file, plot, tmp_path):
    path = tmp_path / "other.pickle"
    for content, message in [
        (b"not a pickle", "not a memory snapshot"),
        (pickle.dumps({"segments": print}), "refers to builtins.print"),
        (pickle.dumps({"segments": [], "device_traces": [[]]}), "record_memory_history"),
    ]:
        path.write_bytes(content)
        assert message in plot(path, status=2).stderr
    assert "snapshot itself" in plot(snapshot_file, "-o", snapshot_file, status=2).stderr
    assert not [*tmp_path.glob("*.html")]


@pytest.mark.slow
def test_pytorchs_tools_read_the_file(snapshot_file):
    viewer = pytest.importorskip("torch.cuda._memory_viz")
    snapshot = pickle.loads(snapshot_file.read_bytes())
    assert "total_reserved: 20.0MiB" in viewer.segsum(snapshot)
    assert "raise OutOfMemoryError" in viewer.trace(snapshot)
