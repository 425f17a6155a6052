// Graph-safe random numbers for your own kernels. Compiles with nvcc, NVRTC and any C++17 host compiler.
//
//   __global__ void noise(float* out, treebind_cuda::PhiloxState state) {  // state = generator.philox_state(4)
//     unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
//     treebind_cuda::Philox random(state, thread);
//     out[thread] = treebind_cuda::to_uniform(random.next().word[0]);
//   }
#pragma once

#include "philox_state.h"

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

#ifdef __CUDACC__
#define TREEBIND_CUDA_INLINE __host__ __device__ __forceinline__
#else
#define TREEBIND_CUDA_INLINE inline
#endif

namespace treebind_cuda {

/// A position in a random stream.
struct alignas(16) PhiloxPosition {
  unsigned long long seed;
  unsigned long long offset;  ///< In 32-bit words; a multiple of 4.
};

/// Four 32-bit words: a counter, or the random bits made from one.
struct PhiloxBlock {
  unsigned word[4];
};

template <class Real>
struct NormalPair {
  Real first, second;
};

/// Where this launch, or this replay of it, draws from. Call it in the kernel, not on the host.
TREEBIND_CUDA_INLINE PhiloxPosition unpack(const PhiloxState& state) {
  if (!state.replay_address) return {state.seed, state.offset};
  const PhiloxPosition replay = *reinterpret_cast<const PhiloxPosition*>(state.replay_address);
  return {replay.seed, replay.offset + state.offset};
}

namespace detail {
constexpr unsigned long long kPhiloxLeft = 0xD2511F53, kPhiloxRight = 0xCD9E8D57;
constexpr unsigned kPhiloxBump0 = 0x9E3779B9, kPhiloxBump1 = 0xBB67AE85;
}  // namespace detail

/// Philox4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011).
TREEBIND_CUDA_INLINE PhiloxBlock philox(unsigned long long key, unsigned long long block,
                                        unsigned long long subsequence) {
  unsigned key0 = unsigned(key), key1 = unsigned(key >> 32);
  unsigned a = unsigned(block), b = unsigned(block >> 32), c = unsigned(subsequence), d = unsigned(subsequence >> 32);
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int round = 0; round < 10; ++round) {
    const unsigned long long left = detail::kPhiloxLeft * a, right = detail::kPhiloxRight * c;
    a = unsigned(right >> 32) ^ b ^ key0;
    b = unsigned(right);
    c = unsigned(left >> 32) ^ d ^ key1;
    d = unsigned(left);
    key0 += detail::kPhiloxBump0;
    key1 += detail::kPhiloxBump1;
  }
  return {{a, b, c, d}};
}

/// One thread's random stream. Each call of next() uses 4 of the increment that the state was reserved with.
class Philox {
 public:
  /// Give every thread of the launch a subsequence of its own.
  TREEBIND_CUDA_INLINE Philox(const PhiloxState& state, unsigned long long subsequence)
      : position_(unpack(state)), subsequence_(subsequence) {}

  TREEBIND_CUDA_INLINE PhiloxBlock next() {
    const unsigned long long block = position_.offset / 4;
    position_.offset += 4;
    return philox(position_.seed, block, subsequence_);
  }

 private:
  PhiloxPosition position_;
  unsigned long long subsequence_;
};

/// A float in (0, 1].
TREEBIND_CUDA_INLINE float to_uniform(unsigned word) { return float(word) * 0x1p-32f + 0x1p-33f; }

/// A double in (0, 1], from 53 bits of two words.
TREEBIND_CUDA_INLINE double to_uniform(unsigned first, unsigned second) {
  return double(static_cast<long long>(first ^ (static_cast<unsigned long long>(second) << 21))) * 0x1p-53 + 0x1p-54;
}

namespace detail {

/// sqrtf for zero and for normal numbers. On a GPU it leaves out the branch for other values, which would keep the
/// compiler from interleaving independent draws; one Newton step still rounds correctly.
TREEBIND_CUDA_INLINE float sqrt_of_moderate(float value) {
#ifdef __CUDA_ARCH__
  float inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmaxf(value, 0x1p-60f)));
  const float root = __fmul_rn(value, inverse);
  return fmaf(fmaf(-root, root, value), 0.5f * inverse, root);
#else
  return sqrtf(value);
#endif
}

}  // namespace detail

/// Two standard normal floats, by Box-Muller. `--use_fast_math` changes their last bits.
TREEBIND_CUDA_INLINE NormalPair<float> to_normal(unsigned first, unsigned second) {
  constexpr float kStep = 0x1p-32f * 6.2831855f;
  const float radius = detail::sqrt_of_moderate(-2.0f * logf(to_uniform(first)));
  const float angle = fmaf(float(second), kStep, kStep / 2);
#ifdef __CUDA_ARCH__
  return {__sinf(angle) * radius, __cosf(angle) * radius};
#else
  return {sinf(angle) * radius, cosf(angle) * radius};
#endif
}

/// Two standard normal doubles, from a whole block.
TREEBIND_CUDA_INLINE NormalPair<double> to_normal(const PhiloxBlock& block) {
  const double radius = sqrt(-2.0 * log(to_uniform(block.word[0], block.word[1])));
  const double half_turns = 2.0 * to_uniform(block.word[2], block.word[3]);
#ifdef __CUDA_ARCH__
  double sine, cosine;
  sincospi(half_turns, &sine, &cosine);
  return {sine * radius, cosine * radius};
#else
  const double angle = 3.141592653589793 * half_turns;
  return {sin(angle) * radius, cos(angle) * radius};
#endif
}

}  // namespace treebind_cuda
