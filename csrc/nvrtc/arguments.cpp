#include "nvrtc/arguments.h"

#include <cmath>

#include "core/submission.h"
#include "random/formats.h"

namespace treebind_cuda::detail {
namespace {

template <class T>
std::string bytes_of(const T& value, std::size_t size = sizeof(T)) {
  return {reinterpret_cast<const char*>(&value), size};  // the low bytes come first wherever CUDA runs
}

/// One call operator for each kind of argument.
struct Encoder {
  const Parameter& parameter;
  const std::string& what;

  [[noreturn]] void reject(const std::string& given) const {
    throw std::invalid_argument(what + " takes " + parameter.to_string() + ", but got " + given);
  }

  bool takes_value(std::uint8_t code) const { return !parameter.is_pointer() && parameter.dtype_code == code; }
  bool takes_real() const { return takes_value(Parameter::kFloat) || takes_value(Parameter::kBfloat); }

  std::string operator()(const PhiloxState& state) const {
    if (parameter.kind != Parameter::Kind::philox_state) reject("a PhiloxState");
    return bytes_of(state);
  }

  template <class Format>
  std::string rounded(double value) const {
    if (std::isnan(value) && sizeof(typename Format::Stored) == 2) return bytes_of(std::uint16_t{0x7FFF});
    const auto stored = Format::round(static_cast<typename Format::Real>(value));
    if (std::isfinite(value) && std::isinf(Format::widen(stored))) reject("a number that is too large for it");
    return bytes_of(stored);
  }

  std::string operator()(double value) const {
    if (!takes_real()) reject("a float");
    if (parameter.dtype_code == Parameter::kBfloat) return rounded<Bfloat16>(value);
    if (parameter.dtype_bits == 16) return rounded<Float16>(value);
    return parameter.dtype_bits == 32 ? rounded<Float32>(value) : bytes_of(value);
  }

  std::string operator()(std::uint64_t value) const {
    if (takes_real()) return (*this)(static_cast<double>(value));
    int bits = 0;
    if (takes_value(Parameter::kBool)) bits = 1;
    if (takes_value(Parameter::kInt)) bits = parameter.dtype_bits - 1;
    if (takes_value(Parameter::kUnsigned)) bits = parameter.dtype_bits;
    if (bits == 0 || (bits < 64 && value >> bits)) reject("the integer " + std::to_string(value));
    return bytes_of(value, parameter.size);
  }

  std::string operator()(std::int64_t value) const {
    if (value >= 0) return (*this)(static_cast<std::uint64_t>(value));
    if (takes_real()) return (*this)(static_cast<double>(value));
    if (!takes_value(Parameter::kInt) || ~value >> (parameter.dtype_bits - 1)) {
      reject("the integer " + std::to_string(value));
    }
    return bytes_of(value, parameter.size);
  }

  /// NumPy's scalars arrive as arrays with no axes.
  std::string scalar(const ArrayView& array) const {
    std::uint64_t bits = 0;
    const int unused = 64 - array.dtype_bits;
    if (unused < 0 || array.dtype_code == 5) reject("a complex or extended number");
    std::memcpy(&bits, array.data, array.dtype_bits / 8);
    switch (dtype_of(array)) {
      case DType::float16:
        return (*this)((bits & 0x7FFF) > 0x7C00 ? NAN : double{Float16::widen(std::uint16_t(bits))});
      case DType::bfloat16:
        return (*this)(double{Bfloat16::widen(std::uint16_t(bits))});
      case DType::float32:
        return (*this)(double{same_bits<float>(std::uint32_t(bits))});
      case DType::float64:
        return (*this)(same_bits<double>(bits));
      default:
        if (array.dtype_code != Parameter::kInt) return (*this)(bits);
        return (*this)(static_cast<std::int64_t>(bits << unused) >> unused);
    }
  }

  std::string by_value(const ArrayView& array) const {
    if (array.device_type != 1 || parameter.kind != Parameter::Kind::value) reject("an array");
    if (parameter.dtype_code != Parameter::kOther)
      return array.shape.empty() ? scalar(array) : (reject("an array"), "");
    const std::size_t size = element_count(array) * array.dtype_bits / 8;
    if (array.shape.size() > 1 || (!array.strides.empty() && array.strides[0] != 1)) reject("a strided array");
    if (size != parameter.size) reject(std::to_string(size) + " bytes");
    return {static_cast<const char*>(array.data), size};
  }

  std::string operator()(const ArrayView& array) const {
    if (!parameter.is_pointer()) return by_value(array);
    device_for(array, what.c_str());
    if (parameter.kind == Parameter::Kind::pointer) check_writable(array, what.c_str());
    if (parameter.dtype_code != Parameter::kOther &&
        (array.dtype_code != parameter.dtype_code || array.dtype_bits != parameter.dtype_bits)) {
      reject(std::string("an array of ") + name_of(dtype_of(array)));
    }
    if (const std::size_t alignment = std::size_t{1} << parameter.alignment_log2;
        reinterpret_cast<std::uintptr_t>(array.data) % alignment) {
      reject("an array that is not aligned to " + std::to_string(alignment) + " bytes");
    }
    return bytes_of(array.data);
  }
};

}  // namespace

std::string encode_argument(const Parameter& parameter, const KernelArgument& argument, const std::string& what) {
  const Encoder encoder{parameter, what};
  if (argument) return std::visit(encoder, *argument);
  if (!parameter.is_pointer()) encoder.reject("None");
  return bytes_of(std::uintptr_t{0});
}

}  // namespace treebind_cuda::detail
