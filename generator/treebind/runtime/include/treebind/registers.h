// Types that a function takes and returns in registers. A signature of only these needs no thunk: the runtime fills the
// registers itself, so a module compiles a function for each such type, and not for each signature.
#pragma once

#include <cstring>

#include "enums.h"
#include "scalars.h"

namespace TREEBIND_NAMESPACE {
namespace registers {

// System V on x86-64 gives out integer and floating-point registers independently, whatever the parameters' order.
#if defined(__x86_64__) && defined(__LP64__) && !defined(__CYGWIN__)
inline constexpr bool kAreKnown = true;
#else
inline constexpr bool kAreKnown = false;
#endif
inline constexpr std::size_t kWords = 6, kReals = 4;

using Word = std::uint64_t;

// Both registers that may hold a result.
struct Returned {
  Word word;
  double real;
};

template <class T>
inline constexpr bool kIsReal = std::is_same_v<T, float> || std::is_same_v<T, double>;

// Whether `get` only hands over what `load` has read, so that it may run before the later arguments are known to fit.
template <class T, class = void>
inline constexpr bool kLoadsAtOnce =
    scalars::kIsInteger<T> || kIsReal<T> || std::is_same_v<T, bool> || std::is_same_v<T, Handle>;
template <class T>
inline constexpr bool kLoadsAtOnce<T, std::enable_if_t<std::is_enum_v<T>>> = std::is_base_of_v<enums::Bits, Caster<T>>;
// With a floating-point member or a copy constructor, it would have no unique representation.
template <class T>
inline constexpr bool kLoadsAtOnce<T, std::enable_if_t<LoadsItself<T>::value>> =
    std::has_unique_object_representations_v<T>;

// How many integer registers a parameter takes. More than there are, if it must not be passed this way.
template <class T>
constexpr std::size_t words_of() {
  if constexpr (kLoadsAtOnce<T>) {
    if (sizeof(T) <= 2 * sizeof(Word) && alignof(T) <= alignof(Word)) return kIsReal<T> ? 0 : (sizeof(T) + 7) / 8;
  }
  return kWords + 1;
}

// A result with a destructor is built where a hidden first parameter points.
template <class T>
inline constexpr bool kIsBuiltInPlace = std::is_same_v<T, Object> || std::is_same_v<T, std::string>;
inline constexpr std::size_t kResultBytes = sizeof(std::string);

template <class T>
constexpr bool can_return() {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>) {
    return sizeof(T) <= sizeof(Word);
  } else {
    return std::is_void_v<T> || kIsReal<T> || kIsBuiltInPlace<T>;
  }
}

// Whole registers are written, since reading one that was written in part stalls.
template <class T>
bool load(PyObject* source, Frame& frame, void* place) {
  Caster<T> caster;
  if (!caster.load(source, frame)) return false;
  const T value = caster.get();
  Word words[(sizeof(T) + 7) / 8] = {};
  if constexpr (std::is_integral_v<T>) {
    // Clang's callees count on a narrow integer being extended.
    words[0] = static_cast<Word>(value);
  } else if constexpr (std::is_enum_v<T>) {
    words[0] = static_cast<Word>(static_cast<std::underlying_type_t<T>>(value));
  } else {
    std::memcpy(words, &value, sizeof value);
  }
  std::memcpy(place, words, sizeof words);
  return true;
}

template <class T>
PyObject* cast([[maybe_unused]] Returned returned) {
  if constexpr (std::is_void_v<T>) {
    Py_RETURN_NONE;
  } else if constexpr (kIsBuiltInPlace<T>) {
    T* const built = reinterpret_cast<T*>(returned.word);
    T value = std::move(*built);
    built->~T();
    return tb::to_python(std::move(value));
  } else {
    std::remove_cv_t<T> value;
    std::memcpy(&value, kIsReal<T> ? static_cast<void*>(&returned.real) : &returned.word, sizeof value);
    return tb::to_python(std::move(value));
  }
}

}  // namespace registers
}  // namespace TREEBIND_NAMESPACE
