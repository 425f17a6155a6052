// Floating-point storage formats: what each computes in, and how it rounds to and widens from its stored form.
#pragma once

#include <treebind_cuda/philox.h>

#include <cstdint>
#include <cstring>

namespace treebind_cuda::detail {

template <class To, class From>
TREEBIND_CUDA_INLINE To same_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

template <class T>
struct NativeFormat {
  using Real = T;
  using Stored = T;
  static TREEBIND_CUDA_INLINE T round(T value) { return value; }
  static TREEBIND_CUDA_INLINE T widen(T value) { return value; }
};

using Float32 = NativeFormat<float>;
using Float64 = NativeFormat<double>;

/// No draw is a NaN, so neither 16-bit format handles one.
struct Bfloat16 {
  using Real = float;
  using Stored = std::uint16_t;

  static TREEBIND_CUDA_INLINE Stored round(float value) {
    const auto bits = same_bits<std::uint32_t>(value);
    return Stored((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
  }
  static TREEBIND_CUDA_INLINE float widen(Stored value) { return same_bits<float>(std::uint32_t(value) << 16); }
};

struct Float16 {
  using Real = float;
  using Stored = std::uint16_t;

  static TREEBIND_CUDA_INLINE Stored round(float value) {
#ifdef __CUDA_ARCH__
    Stored result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
    return result;
#else
    const auto bits = same_bits<std::uint32_t>(value);
    const std::uint32_t magnitude = bits & 0x7FFFFFFF;
    // Adding one half leaves a subnormal result, rounded, in the low bits.
    const std::uint32_t subnormal = same_bits<std::uint32_t>(fabsf(value) + 0.5f) - 0x3F000000;
    const std::uint32_t normal = (magnitude - 0x38000000 + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
    const std::uint32_t finite = magnitude < 0x38800000 ? subnormal : normal;
    return Stored(((bits >> 16) & 0x8000) | (finite < 0x7C00 ? finite : 0x7C00));
#endif
  }

  static TREEBIND_CUDA_INLINE float widen(Stored value) {
#ifdef __CUDA_ARCH__
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value));
    return result;
#else
    const std::uint32_t magnitude = value & 0x7FFFu;
    const float finite = same_bits<float>(magnitude << 13) * 0x1p112f;
    return copysignf(magnitude == 0x7C00 ? HUGE_VALF : finite, value & 0x8000 ? -1.0f : 1.0f);
#endif
  }
};

}  // namespace treebind_cuda::detail
