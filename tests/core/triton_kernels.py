"""Apart from the tests, because Triton needs its names at module level."""

import triton
import triton.language as tl


@triton.jit
def add_one(data, width: tl.constexpr):
    places = data + tl.program_id(0) * width + tl.arange(0, width)
    tl.store(places, tl.load(places) + 1)
