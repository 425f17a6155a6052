// One launch of a random fill, and its two implementations.
//
// With T = threads and U = the distribution's lanes, element i takes lane (i / T) % U of block offset / 4 + i / (T * U)
// in subsequence i % T. That is where PyTorch's grid-stride loop puts it.
#pragma once

#include <cstdint>

#include "random/distributions.h"

namespace treebind_cuda::detail {

/// `threads` is always a multiple of this.
inline constexpr std::uint32_t kThreadGranule = 256;

/// Where the elements of an array that has gaps lie. Axes go from the fastest to the slowest.
struct Scatter {
  static constexpr int kMaxAxes = 6;
  int axes = 0;  ///< 0 for an array with no gaps.
  std::int64_t extent[kMaxAxes] = {};
  std::int64_t stride[kMaxAxes] = {};

  /// Needs at least one axis.
  TREEBIND_CUDA_INLINE std::int64_t locate(std::int64_t index) const {
    std::int64_t position = 0;
    for (int axis = 0; axis < axes - 1; index /= extent[axis++]) position += index % extent[axis] * stride[axis];
    return position + index * stride[axes - 1];
  }
};

struct Fill {
  void* data;
  std::int64_t first;   ///< The array's element at which this launch starts.
  std::uint32_t count;  ///< Below 2^31.
  std::uint32_t threads;
  PhiloxState state;
  Scatter scatter;

  /// How many blocks each subsequence uses.
  TREEBIND_CUDA_INLINE std::uint32_t rounds(int lanes) const { return (count - 1) / (threads * lanes) + 1; }
};

/// Fills at once, on as many threads as the size repays.
void fill_on_host(const Fill& fill, const Distribution& distribution);

/// Queues the fill on a cudaStream_t of the current device.
void fill_on_gpu(const Fill& fill, const Distribution& distribution, void* stream);

}  // namespace treebind_cuda::detail
