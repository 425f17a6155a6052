// Random fills on the GPU.
#include <algorithm>

#include "backend/cuda.h"
#include "random/fill.h"
#include "random/seed_page.h"

namespace treebind_cuda::detail {
namespace {

constexpr unsigned kBlockThreads = 128;
constexpr unsigned kMaxGridRows = 65535;

/// A thread takes this many adjacent subsequences. Their values in one lane are adjacent in memory, so that it stores
/// up to 16 bytes at once.
template <class Stored>
constexpr int kRun = sizeof(Stored) == 8 ? 2 : 4;

template <class Kind>
constexpr bool kIsIntegers = false;
template <class Bits, bool Wide>
constexpr bool kIsIntegers<Integers<Bits, Wide>> = true;

template <class Stored>
struct alignas(kRun<Stored> * sizeof(Stored)) Run {
  Stored value[kRun<Stored>];
};

/// Columns of the grid are runs of subsequences, and rows are rounds. `count` is a whole number of runs.
template <class Kind>
__global__ void __launch_bounds__(kBlockThreads) fill_runs(typename Kind::Stored* out, unsigned count, unsigned threads,
                                                           unsigned first_round, PhiloxState state, Kind distribution) {
  using Stored = typename Kind::Stored;
  const unsigned subsequence = (blockIdx.x * kBlockThreads + threadIdx.x) * kRun<Stored>;
  const unsigned round = first_round + blockIdx.y;
  unsigned index = round * Kind::kLanes * threads + subsequence;
  if (subsequence >= threads || index >= count) return;

  const PhiloxPosition position = unpack(state);
  Run<Stored> runs[Kind::kLanes];
#pragma unroll
  for (int column = 0; column < kRun<Stored>; ++column) {
    Stored values[Kind::kLanes];
    distribution(philox(position.seed, position.offset / 4 + round, subsequence + column), values);
#pragma unroll
    for (int lane = 0; lane < Kind::kLanes; ++lane) runs[lane].value[column] = values[lane];
  }
#pragma unroll
  for (int lane = 0; lane < Kind::kLanes; ++lane, index += threads) {
    if (index < count) *reinterpret_cast<Run<Stored>*>(out + index) = runs[lane];
  }
}

/// Not inlined: its 64-bit divisions would be compiled for each lane of each kernel.
__device__ __noinline__ std::int64_t locate(const Scatter& scatter, std::int64_t index) {
  return scatter.locate(index);
}

/// One subsequence for each thread: for small draws, which want the most threads, and for elements that are not whole,
/// aligned runs. Stores only from element `skip` on.
template <class Kind>
__global__ void __launch_bounds__(kBlockThreads)
    fill_elements(const __grid_constant__ Fill fill, unsigned skip, unsigned first_round, Kind distribution) {
  const unsigned subsequence = blockIdx.x * kBlockThreads + threadIdx.x, round = first_round + blockIdx.y;
  unsigned index = round * Kind::kLanes * fill.threads + subsequence;
  if (index >= fill.count) return;

  const PhiloxPosition position = unpack(fill.state);
  typename Kind::Stored values[Kind::kLanes];
  distribution(philox(position.seed, position.offset / 4 + round, subsequence), values);
#pragma unroll
  for (int lane = 0; lane < Kind::kLanes; ++lane, index += fill.threads) {
    if (index < skip || index >= fill.count) continue;
    const std::int64_t element = fill.first + index;
    static_cast<typename Kind::Stored*>(fill.data)[fill.scatter.axes ? locate(fill.scatter, element) : element] =
        values[lane];
  }
}

/// Launches `kernel` over `rounds`; `first_round` is among its arguments.
void launch_rounds(const void* kernel, unsigned columns, unsigned& first_round, unsigned rounds, void** arguments,
                   cudaStream_t stream) {
  for (; first_round < rounds; first_round += kMaxGridRows) {
    const dim3 grid((columns + kBlockThreads - 1) / kBlockThreads, std::min(rounds - first_round, kMaxGridRows));
    cuda::check(cudaLaunchKernel(kernel, grid, kBlockThreads, arguments, 0, stream), "launching a random fill");
  }
}

template <class Kind>
void launch(Fill fill, Kind distribution, cudaStream_t stream) {
  using Stored = typename Kind::Stored;
  const unsigned rounds = fill.rounds(Kind::kLanes);
  unsigned whole = 0, first_round = 0;
  // Remainders by a variable cost more than the stores, so integers would gain little for their code size.
  if constexpr (!kIsIntegers<Kind>) {
    Stored* out = static_cast<Stored*>(fill.data) + fill.first;
    if (fill.count > fill.threads && fill.scatter.axes == 0 &&
        reinterpret_cast<std::uintptr_t>(out) % sizeof(Run<Stored>) == 0) {
      whole = fill.count - fill.count % kRun<Stored>;
      void* arguments[] = {&out, &whole, &fill.threads, &first_round, &fill.state, &distribution};
      launch_rounds(reinterpret_cast<const void*>(fill_runs<Kind>), fill.threads / kRun<Stored>, first_round, rounds,
                    arguments, stream);
      if (whole == fill.count) return;
      first_round = rounds - 1;
    }
  }
  void* arguments[] = {&fill, &whole, &first_round, &distribution};
  launch_rounds(reinterpret_cast<const void*>(fill_elements<Kind>), fill.threads, first_round, rounds, arguments,
                stream);
}

__global__ void write_seed_page(const __grid_constant__ SeedPage page) {
  page.slots[threadIdx.x] = page.positions[threadIdx.x];
}

}  // namespace

void fill_on_gpu(const Fill& fill, const Distribution& distribution, void* stream) {
  std::visit([&](const auto& kind) { launch(fill, kind, cuda::native(stream)); }, distribution);
}

const void* seed_page_kernel() { return reinterpret_cast<const void*>(write_seed_page); }

}  // namespace treebind_cuda::detail
