"""Puts every library on one stream."""

import cupy
import torch

import treebind_cuda as tc

STREAM = tc.Stream()
TORCH_STREAM = torch.cuda.ExternalStream(STREAM.handle)
CUPY_STREAM = cupy.cuda.Stream.from_external(STREAM)

tc.set_stream(STREAM)
torch.cuda.set_stream(TORCH_STREAM)
CUPY_STREAM.use()


def twin_generators() -> tuple[tc.Generator, torch.Generator]:
    """Ours and PyTorch's, set to give the same numbers on this card."""
    ours, card = tc.Generator(42), tc.get_device_properties()
    ours.grid_threads = card.multi_processor_count * card.max_threads_per_multi_processor
    return ours, torch.Generator("cuda").manual_seed(42)


def equal(array: tc.Array, tensor: torch.Tensor) -> bool:
    return bool(torch.equal(torch.from_dlpack(array), tensor))
