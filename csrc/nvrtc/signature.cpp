#include "nvrtc/signature.h"

namespace treebind_cuda::detail {
namespace {

// A code holds the fields of Parameter, from its lowest byte up.
constexpr const char* kProbe = R"(
struct __half;
struct __nv_bfloat16;
namespace treebind_cuda { struct PhiloxState; }
namespace treebind_cuda_probe {
typedef unsigned long long Code;
template <Code Type, Code Bits> struct Is { static constexpr Code code = Type << 8 | Bits << 16; };
template <class T> struct Integer : Is<(T(-1) > T(0)), 8 * sizeof(T)> {};
template <class T, bool = __is_enum(T)> struct Element : Is<255, 0> {};
template <class T> struct Element<T, true> : Element<__underlying_type(T)> {};
template <> struct Element<bool> : Is<6, 8> {};
template <> struct Element<float> : Is<2, 32> {};
template <> struct Element<double> : Is<2, 64> {};
template <> struct Element<__half> : Is<2, 16> {};
template <> struct Element<__nv_bfloat16> : Is<4, 16> {};
template <> struct Element<char> : Integer<char> {};
template <> struct Element<signed char> : Integer<signed char> {};
template <> struct Element<unsigned char> : Integer<unsigned char> {};
template <> struct Element<short> : Integer<short> {};
template <> struct Element<unsigned short> : Integer<unsigned short> {};
template <> struct Element<int> : Integer<int> {};
template <> struct Element<unsigned> : Integer<unsigned> {};
template <> struct Element<long> : Integer<long> {};
template <> struct Element<unsigned long> : Integer<unsigned long> {};
template <> struct Element<long long> : Integer<long long> {};
template <> struct Element<unsigned long long> : Integer<unsigned long long> {};
template <Code N> struct Log2 { static constexpr Code value = 1 + Log2<N / 2>::value; };
template <> struct Log2<1> { static constexpr Code value = 0; };
template <class T, class = Code> struct Alignment : Log2<1> {};
template <class T> struct Alignment<T, decltype(Code(sizeof(T)))> : Log2<alignof(T)> {};
template <class T, Code Kind> struct Pointer {
  static constexpr Code code = Kind | Element<T>::code | Alignment<T>::value << 24 | 8ull << 32;
};
template <class T> struct Parameter { static constexpr Code code = Element<T>::code | Code(sizeof(T)) << 32; };
template <class T> struct Parameter<T*> : Pointer<T, 1> {};
template <class T> struct Parameter<volatile T*> : Pointer<T, 1> {};
template <class T> struct Parameter<const T*> : Pointer<T, 2> {};
template <class T> struct Parameter<const volatile T*> : Pointer<T, 2> {};
template <> struct Parameter<treebind_cuda::PhiloxState> { static constexpr Code code = 3 | 255 << 8 | 24ull << 32; };
template <Code...> struct List {};
template <class> struct Of;
template <class... Types> struct Of<void (*)(Types...)> { typedef List<Parameter<Types>::code...> type; };
template <class> __global__ void carrier() {}
}
)";

}  // namespace

std::string signature_probe(const std::string& name) {
  return "\n#line 1 \"kernel name\"\ntypedef decltype(&" + name +
         ") treebind_cuda_kernel;\n#line 1 \"signature probe\"" + kProbe +
         "namespace treebind_cuda_probe { typedef Of<treebind_cuda_kernel>::type Parameters; }\n";
}

std::vector<Parameter> read_signature(const std::string& lowered_name) {
  std::vector<Parameter> parameters;
  // The mangled form of an unsigned long long argument is "Ly", its digits, and "E".
  for (std::size_t at = 0; (at = lowered_name.find("Ly", at)) != std::string::npos;) {
    const std::uint64_t code = std::stoull(lowered_name.substr(at += 2, 20));
    parameters.push_back({Parameter::Kind(code & 0xFF), std::uint8_t(code >> 8), std::uint8_t(code >> 16),
                          std::uint8_t(code >> 24), std::uint32_t(code >> 32)});
  }
  return parameters;
}

std::string Parameter::to_string() const {
  static const char* const families[] = {"int", "uint", "float", "", "bfloat"};
  if (kind == Kind::philox_state) return "PhiloxState";
  std::string type = is_pointer() ? "void" : std::to_string(size) + " bytes";
  if (dtype_code == kBool) type = "bool";
  if (dtype_code <= kBfloat) type = families[dtype_code] + std::to_string(dtype_bits);
  return (kind == Kind::const_pointer ? "const " : "") + type + (is_pointer() ? "*" : "");
}

}  // namespace treebind_cuda::detail
