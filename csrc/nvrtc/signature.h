// Learns a kernel's parameter types from the compiler itself, so that typedefs, macros and templates need no parsing.
//
// A probe after the source turns each type into a number, and instantiates a template with those numbers. They come
// back in the mangled name of that instantiation.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace treebind_cuda::detail {

struct Parameter {
  enum class Kind : std::uint8_t { value, pointer, const_pointer, philox_state };
  static constexpr std::uint8_t kInt = 0, kUnsigned = 1, kFloat = 2, kBfloat = 4, kBool = 6, kOther = 255;

  Kind kind;
  std::uint8_t dtype_code;  ///< Of the value or the pointee, as DLPack numbers it.
  std::uint8_t dtype_bits;
  std::uint8_t alignment_log2;  ///< Of the pointee, where it is a complete type.
  std::uint32_t size;

  bool is_pointer() const { return kind == Kind::pointer || kind == Kind::const_pointer; }
  std::string to_string() const;
};

/// The name expression whose lowered name `read_signature` takes.
inline constexpr const char* kSignatureCarrier = "treebind_cuda_probe::carrier<treebind_cuda_probe::Parameters>";

/// Text to compile after the source of the kernel `name`.
std::string signature_probe(const std::string& name);

std::vector<Parameter> read_signature(const std::string& lowered_name);

}  // namespace treebind_cuda::detail
