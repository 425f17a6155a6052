// Random fills on the GPU.
#include <algorithm>

#include "backend/driver_call.h"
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

/// Normals are bound by arithmetic, and gain from sharing a thread's set-up among rounds. The others are bound by
/// memory, and lose from the wider spread of their stores.
template <class Kind>
constexpr unsigned kRoundsPerThread = 1;
template <class Format>
constexpr unsigned kRoundsPerThread<Normal<Format>> = 4;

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
  if (subsequence >= threads) return;
  const PhiloxPosition position = unpack(state);
#pragma unroll 1
  for (unsigned step = 0; step < kRoundsPerThread<Kind>; ++step) {
    const unsigned round = first_round + blockIdx.y * kRoundsPerThread<Kind> + step;
    unsigned index = round * Kind::kLanes * threads + subsequence;
    if (index >= count) return;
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

/// A handle that serves every device.
CUfunction handle_of(const void* kernel) {
  const cuda::RelaxedCapture relaxed;
  cudaKernel_t handle;
  cuda::check(cudaGetKernel(&handle, kernel), "cudaGetKernel");
  return reinterpret_cast<CUfunction>(handle);
}

/// Launches `kernel` up to round `rounds`; `first_round` is among its arguments.
void launch_rounds(CUfunction kernel, unsigned columns, unsigned& first_round, unsigned rounds, unsigned per_row,
                   void** arguments, cudaStream_t stream) {
  const unsigned blocks = (columns + kBlockThreads - 1) / kBlockThreads;
  for (; first_round < rounds; first_round += kMaxGridRows * per_row) {
    const unsigned rows = std::min((rounds - first_round + per_row - 1) / per_row, kMaxGridRows);
    cuda::call_in_context("launching a random fill", [&] {
      return TREEBIND_CUDA_DRIVER(cuLaunchKernel)(kernel, blocks, rows, 1, kBlockThreads, 1, 1, 0, stream, arguments,
                                                  nullptr);
    });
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
      static const CUfunction kernel = handle_of(reinterpret_cast<const void*>(fill_runs<Kind>));
      launch_rounds(kernel, fill.threads / kRun<Stored>, first_round, rounds, kRoundsPerThread<Kind>, arguments,
                    stream);
      if (whole == fill.count) return;
      first_round = rounds - 1;
    }
  }
  void* arguments[] = {&fill, &whole, &first_round, &distribution};
  static const CUfunction kernel = handle_of(reinterpret_cast<const void*>(fill_elements<Kind>));
  launch_rounds(kernel, fill.threads, first_round, rounds, 1, arguments, stream);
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
