"""Trains a small network in PyTorch, and prints its losses as JSON. With the argument `ours`, on our allocator."""

import json
import sys

import pytest
import torch

import treebind_cuda as tc

OURS = sys.argv[1:] == ["ours"]
if OURS:
    tc.use_as_torch_allocator()
    tc.record_memory_history(max_entries=200)

torch.manual_seed(0)
layers = torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Dropout(0.1), torch.nn.Linear(512, 1)
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
loader, losses = torch.cuda.Stream(), []


def load_batch():
    """Made on a side stream. Without record_stream, the next batch would overwrite it before it is used."""
    with torch.cuda.stream(loader):
        batch = torch.randn(2048, 256, device="cuda")
    torch.cuda.current_stream().wait_stream(loader)
    batch.record_stream(torch.cuda.current_stream())
    torch.cuda._sleep(20_000_000)
    return batch


def step(batch):
    optimizer.zero_grad(set_to_none=True)
    loss = torch.nn.functional.mse_loss(model(batch), batch[:, :4].sum(1, keepdim=True))
    loss.backward()
    optimizer.step()
    return loss.detach()


with torch.cuda.stream(warm_up := torch.cuda.Stream()):
    warm_up.wait_stream(torch.cuda.default_stream())
    losses += [step(load_batch()) for _ in range(8)]
torch.cuda.synchronize()

static_batch, graph = load_batch(), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    static_loss = step(static_batch)
for _ in range(8):
    # Without a private pool, these would share memory with the graph's temporaries.
    with torch.cuda.stream(torch.cuda.graph.default_capture_stream):
        bystanders = [torch.full((size,), 7.0, device="cuda") for size in (1, 2048, 2048 * 512, 2048 * 512)]
    torch.cuda.synchronize()
    static_batch.copy_(load_batch())
    graph.replay()
    losses.append(static_loss.clone())
    assert all((bystander == 7).all() for bystander in bystanders)

if OURS:
    snapshot = tc.memory_snapshot()
    assert any(frame["filename"] == __file__ for entry in snapshot["device_traces"][0] for frame in entry["frames"])
    assert any(segment["segment_pool_id"] != (0, 0) for segment in snapshot["segments"])
    with pytest.raises(RuntimeError, match="out of memory"):
        torch.empty(1 << 50, device="cuda")
    reserved = tc.memory_reserved()
    del graph, static_loss
    optimizer.zero_grad()
    torch.cuda.empty_cache()
    assert tc.memory_reserved() < reserved
print(json.dumps([loss.item() for loss in losses]))
