// C++ enums as the standard library's enums, or as strings.
#pragma once

#include <limits>
#include <typeinfo>

#include "caster.h"

namespace TREEBIND_NAMESPACE {

enum class EnumKind { kEnum, kIntEnum, kIntFlag, kScopedFlag, kStrings };

// Values are kept as the bits of a `long long`.
struct Enumerator {
  const char* name;
  long long value;
  const char* doc;

  template <class E>
  constexpr Enumerator(const char* name, E value, const char* doc = nullptr)
      : name(name), value(static_cast<long long>(value)), doc(doc) {}
};

namespace enums {

class Table;

struct Range {
  long long lowest;
  unsigned long long highest;
};

const Table* define(Handle scope, const char* name, EnumKind kind, const char* doc,
                    std::initializer_list<Enumerator> enumerators, const std::type_info& type, Range range);

// The table is null for an enum that is not bound, which only an `auto` result can be. Its values are ints.
bool load(const Table* table, PyObject* source, bool convert, long long& value);
PyObject* cast(const Table* table, long long value);

template <class E>
inline const Table* table_of = nullptr;

struct Bits {
  long long bits;
};

}  // namespace enums

template <class E>
void bind_enum(Handle scope, const char* name, EnumKind kind, const char* doc,
               std::initializer_list<Enumerator> enumerators) {
  using Limits = std::numeric_limits<std::underlying_type_t<E>>;
  constexpr enums::Range kRange{static_cast<long long>((Limits::min)()),
                                static_cast<unsigned long long>((Limits::max)())};
  enums::table_of<E> = enums::define(scope, name, kind, doc, enumerators, typeid(E), kRange);
}

template <class E>
struct Caster<E, std::enable_if_t<std::is_enum_v<E>>> : enums::Bits {
  bool load(PyObject* source, Frame& frame) { return enums::load(enums::table_of<E>, source, frame.convert, bits); }
  E get() { return static_cast<E>(bits); }
  static PyObject* cast(E value, Give) { return enums::cast(enums::table_of<E>, static_cast<long long>(value)); }
};

}  // namespace TREEBIND_NAMESPACE
