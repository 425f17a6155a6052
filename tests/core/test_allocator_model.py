"""Random programs against the allocator's invariants."""

from contextlib import nullcontext
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import treebind_cuda as tc

MIB = 1 << 20
SIZES = st.integers(1, 5000) | st.integers(MIB // 2, 3 * MIB) | st.integers(9 * MIB, 45 * MIB)
STREAMS = st.integers(0, 2)
INDICES = st.integers(0, 100)
has_arrays = precondition(lambda self: self.live)


class AllocatorModel(RuleBasedStateMachine):
    contested = 0
    """How often an allocation was made while freed memory still had work on another stream."""

    def __init__(self):
        super().__init__()
        self.streams = [tc.default_stream(), tc.Stream(), tc.Stream()]
        self.pool = tc.MemPool()
        self.live = []  # array, its stream, the value of its first and last bytes, the other streams that use it
        self.in_flight = []  # address, size, a stream, and an event behind its last use of them
        self.count = 0

    def teardown(self):
        self.live.clear()
        del self.pool
        tc.set_memory_limit(None)
        tc.empty_cache()
        assert tc.memory_reserved() == tc.memory_stats()["segment.all.current"] == 0

    @rule(size=SIZES, stream=STREAMS, private=st.booleans())
    def allocate(self, size, stream, private):
        with self.streams[stream]:
            try:
                with self.pool if private else nullcontext():
                    array = tc.alloc(size)
            except tc.OutOfMemoryError:
                assert tc.get_memory_limit() is not None
                return
            start = array.data_ptr()
            self.in_flight = [item for item in self.in_flight if not item[3].query()]
            for address, length, user, _ in self.in_flight:
                AllocatorModel.contested += user != stream
                assert user == stream or start + size <= address or address + length <= start
            self.count += 1
            for end in (array.slice(0, 1), array.slice(size - 1)):
                end.fill(self.count % 256)
        self.live.append((array, stream, self.count % 256, set()))

    @has_arrays
    @rule(index=INDICES, stream=STREAMS)
    def share(self, index, stream):
        array, _, _, users = self.live[index % len(self.live)]
        array.record_stream(self.streams[stream])
        users.add(stream)

    @has_arrays
    @rule(index=INDICES)
    def free(self, index):
        array, home, value, users = self.live.pop(index % len(self.live))
        with self.streams[home]:
            assert array.slice(0, 1).numpy()[0] == array.slice(array.size - 1).numpy()[0] == value
        for user in {home, *users}:
            self.streams[user].sleep(0.001 if user == home else 0.01)
            self.in_flight.append((array.data_ptr(), array.size, user, self.streams[user].record_event()))
        array.close()

    @rule(limit=st.none() | st.integers(20 * MIB, 200 * MIB))
    def set_limit(self, limit):
        tc.set_memory_limit(limit)

    @rule()
    def empty_cache(self):
        tc.empty_cache()
        assert tc.memory_stats()["active.all.current"] == len(self.live)

    @invariant()
    def arrays_do_not_overlap(self):
        spans = sorted((array.data_ptr(), array.size) for array, *_ in self.live)
        assert all(start + size <= following for (start, size), (following, _) in pairwise(spans))

    @invariant()
    def statistics_add_up(self):
        stats, segments = tc.memory_stats(), tc.memory_snapshot()["segments"]
        for segment in segments:
            edges = [block["address"] for block in segment["blocks"]] + [segment["address"] + segment["total_size"]]
            assert [high - low for low, high in pairwise(edges)] == [block["size"] for block in segment["blocks"]]
            assert ("inactive",) * 2 not in pairwise(block["state"] for block in segment["blocks"])
        blocks = [block for segment in segments for block in segment["blocks"]]
        allocated = {(b["address"], b["requested_size"]) for b in blocks if b["state"] == "active_allocated"}
        assert allocated == {(array.data_ptr(), array.size) for array, *_ in self.live}
        split = [s for s in segments if len(s["blocks"]) > 1 and not s["is_expandable"]]
        for name, want in {
            "allocation": len(self.live),
            "allocated_bytes": sum(segment["allocated_size"] for segment in segments),
            "active_bytes": sum(segment["active_size"] for segment in segments),
            "requested_bytes": sum(segment["requested_size"] for segment in segments),
            "reserved_bytes": sum(segment["total_size"] for segment in segments),
            "inactive_split_bytes": sum(segment["total_size"] - segment["active_size"] for segment in split),
        }.items():
            assert want == stats[f"{name}.all.current"] <= stats[f"{name}.all.peak"], name
            assert want == stats[f"{name}.small_pool.current"] + stats[f"{name}.large_pool.current"], name
            assert want == stats[f"{name}.all.allocated"] - stats[f"{name}.all.freed"], name


@pytest.mark.parametrize(
    "conf",
    [
        "garbage_collection_threshold:0.7",
        "expandable_segments:False",
        "expandable_segments:False,max_split_size_mb:24,garbage_collection_threshold:0.5",
        "caching:False",
    ],
)
def test_invariants_hold(fresh_allocator, conf):
    fresh_allocator(conf)
    AllocatorModel.contested = 0
    options = settings(
        max_examples=20, stateful_step_count=50, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(5)(AllocatorModel), settings=options)
    assert AllocatorModel.contested > 0 or "caching" in conf  # there, cudaFree itself waits
