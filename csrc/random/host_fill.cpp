// Random fills on the CPU. A tile of adjacent subsequences is independent work and is vectorised.
#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "random/fill.h"

#ifdef __linux__
#include <sched.h>
#endif

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define TREEBIND_CUDA_AVX2 __attribute__((target("avx2,fma")))
#endif

namespace treebind_cuda::detail {
namespace {

constexpr std::uint32_t kTile = kThreadGranule;
constexpr std::uint32_t kTilesPerTask = 256;

struct TileWords {
  alignas(64) std::uint32_t word[4][kTile];
};

#ifdef TREEBIND_CUDA_AVX2
bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

template <class Work>
TREEBIND_CUDA_AVX2 __attribute__((flatten)) void call_with_avx2(const Work& work) {
  work();
}

/// philox() over a tile. Each word sits in the low half of a 64-bit lane, where the multiplier wants it, so the rounds
/// need no shuffles; compilers do not find this, and their version is much slower.
TREEBIND_CUDA_AVX2 void generate_tile_with_avx2(std::uint64_t seed, std::uint64_t block, std::uint32_t subsequence,
                                                TileWords& tile) {
  constexpr int kChains =
      4;  // even and odd columns of two groups of eight, interleaved to hide the multiplier's latency
  const __m256i left_factor = _mm256_set1_epi64x(kPhiloxLeft), right_factor = _mm256_set1_epi64x(kPhiloxRight);
  for (std::uint32_t column = 0; column < kTile; column += 4 * kChains) {
    __m256i word[kChains][4];
    for (int chain = 0; chain < kChains; ++chain) {
      const long long first = subsequence + column + chain / 2 * 8 + chain % 2;
      word[chain][0] = _mm256_set1_epi64x(block);
      word[chain][1] = _mm256_set1_epi64x(block >> 32);
      word[chain][2] = _mm256_setr_epi64x(first, first + 2, first + 4, first + 6);
      word[chain][3] = _mm256_setzero_si256();
    }
    for (unsigned round = 0; round < 10; ++round) {
      const __m256i key0 = _mm256_set1_epi32(unsigned(seed) + round * kPhiloxBump0);
      const __m256i key1 = _mm256_set1_epi32(unsigned(seed >> 32) + round * kPhiloxBump1);
      for (auto& [a, b, c, d] : word) {
        const __m256i left = _mm256_mul_epu32(a, left_factor), right = _mm256_mul_epu32(c, right_factor);
        a = _mm256_srli_epi64(right, 32) ^ (b ^ key0);
        b = right;
        c = _mm256_srli_epi64(left, 32) ^ (d ^ key1);
        d = left;
      }
    }
    for (int chain = 0; chain < kChains; chain += 2) {
      for (int index = 0; index < 4; ++index) {
        _mm256_store_si256(reinterpret_cast<__m256i*>(&tile.word[index][column + 4 * chain]),
                           _mm256_blend_epi32(word[chain][index], _mm256_slli_epi64(word[chain + 1][index], 32), 0xAA));
      }
    }
  }
}
#endif

/// Calls `work`, compiled for AVX2 and FMA if this CPU has them.
template <class Work>
void call_vectorised(const Work& work) {
#ifdef TREEBIND_CUDA_AVX2
  if (has_avx2()) return call_with_avx2(work);
#endif
  work();
}

void generate_tile(std::uint64_t seed, std::uint64_t block, std::uint32_t subsequence, TileWords& tile) {
#ifdef TREEBIND_CUDA_AVX2
  if (has_avx2()) return generate_tile_with_avx2(seed, block, subsequence, tile);
#endif
  for (std::uint32_t column = 0; column < kTile; ++column) {
    const PhiloxBlock bits = philox(seed, block, subsequence + column);
    for (int index = 0; index < 4; ++index) tile.word[index][column] = bits.word[index];
  }
}

void store_run(const Fill& fill, std::uint32_t start, const void* values, std::size_t item_size) {
  const std::uint32_t length = std::min(kTile, fill.count - start);
  auto* out = static_cast<char*>(fill.data);
  if (fill.scatter.axes == 0) {
    std::memcpy(out + (fill.first + start) * item_size, values, length * item_size);
    return;
  }
  for (std::uint32_t column = 0; column < length; ++column) {
    std::memcpy(out + fill.scatter.locate(fill.first + start + column) * static_cast<std::int64_t>(item_size),
                static_cast<const char*>(values) + column * item_size, item_size);
  }
}

/// `start` is the element that lane 0 of the tile's first column goes to.
template <class Kind>
void finish_tile(const Fill& fill, const Kind& distribution, const TileWords& tile, std::uint32_t start) {
  using Stored = typename Kind::Stored;
  alignas(64) Stored lanes[Kind::kLanes][kTile];
  call_vectorised([&] {
    const Kind local = distribution;  // cannot alias the stores
    for (std::uint32_t column = 0; column < kTile; ++column) {
      Stored values[Kind::kLanes];
      local({{tile.word[0][column], tile.word[1][column], tile.word[2][column], tile.word[3][column]}}, values);
      for (int lane = 0; lane < Kind::kLanes; ++lane) lanes[lane][column] = values[lane];
    }
  });
  for (int lane = 0; lane < Kind::kLanes && start < fill.count; ++lane, start += fill.threads) {
    store_run(fill, start, lanes[lane], sizeof(Stored));
  }
}

unsigned usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

}  // namespace

void fill_on_host(const Fill& fill, const Distribution& distribution) {
  const PhiloxPosition position = unpack(fill.state);
  const int lanes = std::visit([](const auto& kind) { return kind.kLanes; }, distribution);
  const std::uint32_t tiles_per_round = fill.threads / kTile, tiles = tiles_per_round * fill.rounds(lanes);

  std::atomic<std::uint32_t> next_tile{0};
  const auto work = [&] {
    TileWords words;
    for (std::uint32_t first; (first = next_tile.fetch_add(kTilesPerTask, std::memory_order_relaxed)) < tiles;) {
      for (std::uint32_t tile = first; tile < std::min(tiles, first + kTilesPerTask); ++tile) {
        const std::uint32_t round = tile / tiles_per_round, subsequence = tile % tiles_per_round * kTile;
        const std::uint32_t start = round * lanes * fill.threads + subsequence;
        if (start >= fill.count) break;
        generate_tile(position.seed, position.offset / 4 + round, subsequence, words);
        std::visit([&](const auto& kind) { finish_tile(fill, kind, words, start); }, distribution);
      }
    }
  };

  // A thread costs about as much to start as a fraction of one task.
  const unsigned worthwhile = tiles / (2 * kTilesPerTask);
  const unsigned workers = worthwhile < 2 ? 1 : std::min(worthwhile, usable_cores());
  std::vector<std::thread> helpers;
  helpers.reserve(workers - 1);
  try {
    while (helpers.size() + 1 < workers) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // out of threads: those that started share the work
  }
  work();
  for (std::thread& helper : helpers) helper.join();
}

}  // namespace treebind_cuda::detail
