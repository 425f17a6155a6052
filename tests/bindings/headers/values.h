// Names, numbers, strings, enums, constants, overloads and defaults.
#pragma once

#include <chrono>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <istream>
#include <map>
#include <optional>
#include <ostream>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#define LANE_COUNT (2 + 2)
#define GREETING "say \"hi\"\\"
#define RATIO 0.25

namespace values {

inline int yield(int from, int lambda = 2) { return from * lambda; }
inline int scale(int scale) { return scale * 2; }
inline std::int8_t small(std::int8_t value) { return value; }
inline std::uint8_t tiny(std::uint8_t value) { return value; }
inline std::uint64_t huge(std::uint64_t value) { return value; }
inline bool negate(bool flag) { return !flag; }
inline int unnamed(int, int second) { return second; }

/// Survives )" and """ and {{ name }} and ??/ and \n in µm.
inline int documented() { return 1; }

[[deprecated("use documented")]] inline int outdated() { return 2; }

struct [[deprecated("gone")]] Relic {
  [[deprecated("hidden")]] int field = 1;
};

inline std::size_t c_length(const char* text) { return std::string(text).size(); }
inline const char* maybe(bool present) { return present ? "here" : nullptr; }
inline std::string_view tail(std::string_view text) { return text.substr(1); }
inline std::wstring wide(const wchar_t* text) { return text; }

enum Colour { Red, Green, Blue = 7 };
enum Access : unsigned { Read = 1 << 0, Write = 1 << 1, Run = 1 << 2 };
enum class Level : std::int8_t { None = -1, Low, High, mro };
enum class Style { Bold = 1, Italic = 2 };
enum class Wide : std::uint64_t { Top = 0xFFFFFFFFFFFFFFFFull };
enum { kSpare = 5 };
inline Style operator|(Style a, Style b) { return static_cast<Style>(static_cast<int>(a) | static_cast<int>(b)); }
inline Colour colour_of(int value) { return static_cast<Colour>(value); }
inline int code_of(Colour colour = Blue) { return colour; }
inline Access all_access() { return static_cast<Access>(Read | Run); }
inline int level_code(Level level = Level::High) { return static_cast<int>(level); }
inline int style_code(Style style) { return static_cast<int>(style); }
inline Wide same(Wide wide) { return wide; }

struct Size {
  int width = 3, height = 4;
};
constexpr int kLimit = 1 << 4;
constexpr const char* kUnit = "mm";
constexpr Level kStart = Level::Low;
const std::string kName = "name";
constexpr Size kSize{};
inline int counter = 1;
inline int read_counter() { return counter; }

struct Base {
  virtual ~Base() = default;
};
struct Derived : Base {};
inline const char* kind(float) { return "float"; }
inline const char* kind(double) { return "double"; }
inline const char* kind(long long) { return "long long"; }
inline const char* kind(int) { return "int"; }
inline const char* kind(Colour) { return "colour"; }
inline const char* kind(bool) { return "bool"; }
inline const char* kind(char) { return "char"; }
inline const char* kind(const std::string&) { return "string"; }
inline const char* kind(const Base&) { return "base"; }
inline const char* kind(const Derived&) { return "derived"; }
inline const char* kind(const std::vector<double>&) { return "doubles"; }
inline const char* kind(const std::vector<int>&) { return "ints"; }
inline const char* alternative(std::variant<double, int, bool> value) {
  return value.index() == 0 ? "double" : value.index() == 1 ? "int" : "bool";
}
inline int tied(int a) { return a; }
inline int tied(int a, int b = 5) { return a + b; }

inline int next_id() {
  static int id = 0;
  return ++id;
}
inline int fresh(int id = next_id(), int step = 10) { return id * step; }
inline int area(const Size& size = {5, 6}) { return size.width * size.height; }
inline unsigned all_bits(unsigned mask = -1) { return mask; }
inline std::string quote(const std::string& text = "a\"b\\", char mark = '\'') { return mark + text; }
inline int with_context(int value, void* context = nullptr, int extra = 1) { return value + extra + !!context; }

class Lock {
  static int secret() { return 40; }

 public:
  int open(int code = secret(), int extra = 2) const { return code + extra; }
  int both() const { return 1; }
  static int both(int) { return 2; }
};

inline std::map<std::string, std::vector<int>> grouped(const std::set<int>& items) {
  return {{"all", {items.begin(), items.end()}}};
}
inline std::tuple<int, std::string> paired(std::pair<int, std::string> pair) { return pair; }
inline std::optional<int> half(std::optional<int> value = std::nullopt) {
  return value ? std::optional<int>(*value / 2) : std::nullopt;
}
inline std::chrono::milliseconds doubled(std::chrono::milliseconds time) { return time * 2; }
inline std::filesystem::path parent(const std::filesystem::path& path) { return path.parent_path(); }
inline std::complex<double> conjugate(std::complex<double> value) { return std::conj(value); }
inline int apply(const std::function<int(int)>& function, int value) { return function(value); }
inline std::function<int(int)> adder(int amount) {
  return [amount](int value) { return value + amount; };
}
inline int resized(const std::function<void(Size&)>& change) {
  Size size;
  change(size);
  return size.width;
}

inline std::ostream& print(std::ostream& out, int value) { return out << "é" << value << std::endl; }
inline int scan(std::istream& in) {
  int value = 0;
  in >> value;
  return value;
}

inline namespace v2 {
inline int revision() { return 2; }
}  // namespace v2

namespace detail {
inline int moved() { return 3; }
inline int hidden() { return 4; }
}  // namespace detail
using detail::moved;

namespace deeper {
inline int depth() { return 2; }
}  // namespace deeper

struct status {
  int code = 9;
};
inline int status(int code) { return code; }
inline int status_code(const struct status& value) { return value.code; }

inline std::size_t octets(const std::vector<std::uint8_t>& data) { return data.size() + data.back(); }

// Signatures that just fit the registers, and others that just do not.
namespace registers {
enum class Low : std::int8_t { Minus = -3 };
struct Cell {
  int value = 7;
};
template <class... Values>
std::string listed(Values... values) {
  return ((std::to_string(values) + " ") + ...);
}
inline std::string narrow(std::int8_t a, std::uint8_t b, short c, Low d, bool e) { return listed(a, b, c, int(d), e); }
inline std::string mixed(float a, int b, double c, const Cell& d, float e, std::uint64_t f, double g) {
  return listed(a, b, c, d.value, e, f, g);
}
inline std::string five_reals(float a, double b, float c, double d, float e) { return listed(a, b, c, d, e); }
inline std::string text_last(int a, int b, int c, const char* text) { return listed(a, b, c) + text; }
inline std::string text_beyond(int a, int b, int c, int d, const char* text) { return listed(a, b, c, d) + text; }
inline long long six(int a, int b, int c, int d, int e, int f) { return ((((a * 10LL + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f; }
inline long long seven(int a, int b, int c, int d, int e, int f, int g) { return six(a, b, c, d, e, f) * 10 + g; }
inline std::int8_t low_byte(int a, int b) { return static_cast<std::int8_t>(a + b); }
inline bool is_less(int a, int b) { return a < b; }
inline float mean(float a, double b) { return static_cast<float>(a + b) / 2; }
inline Low low_of(int a, int b) { return static_cast<Low>(a + b); }
inline const Cell* larger(const Cell& a, const Cell& b) { return a.value == b.value ? nullptr : a.value > b.value ? &a : &b; }
}  // namespace registers

}  // namespace values
