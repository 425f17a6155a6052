#include "core/dtypes.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "core/submission.h"

namespace treebind_cuda::detail {
namespace {

enum Code : std::uint8_t { kInt = 0, kUnsigned = 1, kFloat = 2, kBfloat = 4, kComplex = 5, kBool = 6 };

struct Description {
  const char* name;
  Code code;
  std::uint8_t bits;
  int mantissa_bits;  // of a float, or of one part of a complex number
};

/// In the order of DType.
constexpr Description kTypes[] = {
    {"bool", kBool, 8, 0},
    {"int8", kInt, 8, 0},
    {"int16", kInt, 16, 0},
    {"int32", kInt, 32, 0},
    {"int64", kInt, 64, 0},
    {"uint8", kUnsigned, 8, 0},
    {"uint16", kUnsigned, 16, 0},
    {"uint32", kUnsigned, 32, 0},
    {"uint64", kUnsigned, 64, 0},
    {"float16", kFloat, 16, 10},
    {"bfloat16", kBfloat, 16, 7},
    {"float32", kFloat, 32, 23},
    {"float64", kFloat, 64, 52},
    {"complex64", kComplex, 64, 23},
    {"complex128", kComplex, 128, 52},
};

const Description& describe(DType dtype) { return kTypes[static_cast<int>(dtype)]; }

template <class Value>
[[noreturn]] void does_not_fit(Value value, DType dtype) {
  std::ostringstream message;
  message << "the value " << value << " does not fit " << name_of(dtype);
  throw std::invalid_argument(message.str());
}

/// Repeats one element, whose low bytes are `bits` and whose others are zero.
FillPattern repeat(std::uint64_t bits, DType dtype) {
  FillPattern pattern{};
  const std::size_t size = size_of(dtype);
  for (std::size_t start = 0; start < pattern.size(); start += size) {
    std::memcpy(&pattern[start], &bits, std::min(size, sizeof bits));
  }
  return pattern;
}

/// Rounds to the nearest IEEE number of the type's width, ties to even.
std::uint64_t float_bits(double value, DType dtype) {
  const Description& type = describe(dtype);
  const int width = type.code == kComplex ? type.bits / 2 : type.bits, mantissa = type.mantissa_bits;
  const int bias = (1 << (width - mantissa - 2)) - 1;
  const std::uint64_t sign = std::uint64_t{std::signbit(value)} << (width - 1);
  const std::uint64_t infinity = std::uint64_t(2 * bias + 1) << mantissa;
  if (!std::isfinite(value)) return sign | infinity | std::uint64_t{std::isnan(value)} << (mantissa - 1);
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  const auto units = static_cast<std::uint64_t>(std::nearbyint(std::ldexp(std::fabs(value), mantissa - exponent)));
  // The leading bit of `units` completes the exponent, and a carry out of the mantissa raises it.
  const std::uint64_t magnitude = (std::uint64_t(exponent + bias - 1) << mantissa) + units;
  if (magnitude >= infinity) does_not_fit(value, dtype);
  return sign | magnitude;
}

}  // namespace

const char* name_of(DType dtype) { return describe(dtype).name; }

std::size_t size_of(DType dtype) { return describe(dtype).bits / 8; }

DType dtype_of(const ArrayView& array) {
  for (const Description& type : kTypes) {
    if (type.code == array.dtype_code && type.bits == array.dtype_bits) return static_cast<DType>(&type - kTypes);
  }
  throw std::invalid_argument("unsupported dtype: DLPack code " + std::to_string(array.dtype_code) + " with " +
                              std::to_string(array.dtype_bits) + " bits");
}

void set_dtype(ArrayView& array, DType dtype) {
  array.dtype_code = describe(dtype).code;
  array.dtype_bits = describe(dtype).bits;
}

FillPattern pattern_of(std::uint64_t value, DType dtype) {
  const Description& type = describe(dtype);
  if (type.mantissa_bits) return pattern_of(static_cast<double>(value), dtype);
  const int value_bits = type.code == kBool ? 1 : type.bits - (type.code == kInt);
  if (value_bits < 64 && value >> value_bits) does_not_fit(value, dtype);
  return repeat(value, dtype);
}

FillPattern pattern_of(std::int64_t value, DType dtype) {
  const Description& type = describe(dtype);
  if (value >= 0) return pattern_of(static_cast<std::uint64_t>(value), dtype);
  if (type.mantissa_bits) return pattern_of(static_cast<double>(value), dtype);
  if (type.code != kInt || ~value >> (type.bits - 1)) does_not_fit(value, dtype);
  return repeat(static_cast<std::uint64_t>(value), dtype);
}

FillPattern pattern_of(double value, DType dtype) {
  if (describe(dtype).mantissa_bits) return repeat(float_bits(value, dtype), dtype);
  if (!(value == std::trunc(value) && value >= -0x1p63 && value < 0x1p64)) does_not_fit(value, dtype);
  return value < 0 ? pattern_of(static_cast<std::int64_t>(value), dtype)
                   : pattern_of(static_cast<std::uint64_t>(value), dtype);
}

}  // namespace treebind_cuda::detail
