// Text and paths. A byte that is not UTF-8 is a lone surrogate in Python, as in `os.fsdecode`, and comes back as it was.
#include <cstring>

#include "internal.h"
#include "treebind/standard.h"

namespace TREEBIND_NAMESPACE {
namespace scalars {
namespace {

Object escaped_bytes(PyObject* text) {
  PyErr_Clear();
  Object bytes = Object::steal(PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape"));
  if (!bytes) PyErr_Clear();
  return bytes;
}

// A str keeps its own UTF-8, but not if it has surrogates. This table keeps those bytes while anything has the str.
PyObject* lasting_escaped_bytes(PyObject* text) {
  static auto& table = *new std::unordered_map<PyObject*, PyObject*>;
  static std::size_t next_sweep = 0;
  Object bytes = escaped_bytes(text);
  if (!bytes) return nullptr;
  if (table.size() >= next_sweep) {
    std::vector<Object> unused;
    for (auto at = table.begin(); at != table.end();) {
      if (Py_REFCNT(at->first) > 1) {
        ++at;
        continue;
      }
      for (PyObject* part : {at->first, at->second}) unused.push_back(Object::steal(part));
      at = table.erase(at);
    }
    next_sweep = 2 * table.size();
  }
  const auto [entry, is_new] = table.emplace(text, bytes.ptr());
  if (is_new) Py_INCREF(text), bytes.release();
  return entry->second;
}

bool load_bytes(PyObject* source, Units& units) {
  if (!source || (!PyBytes_Check(source) && !PyByteArray_Check(source))) return false;
  units = {PyBytes_Check(source) ? PyBytes_AS_STRING(source) : PyByteArray_AS_STRING(source),
           static_cast<std::size_t>(Py_SIZE(source))};
  return true;
}

bool is_ascii(const char* data, std::size_t size) {
  std::uint64_t all = 0, word;
  for (; size >= sizeof word; data += sizeof word, size -= sizeof word) std::memcpy(&word, data, sizeof word), all |= word;
  while (size) all |= static_cast<unsigned char>(data[--size]);
  return !(all & 0x8080808080808080);
}

}  // namespace

bool load_utf8(PyObject* text, Units& units) {
  Py_ssize_t size = 0;
  units.data = PyUnicode_AsUTF8AndSize(text, &size);
  units.size = static_cast<std::size_t>(size);
  return units.data || load_bytes(lasting_escaped_bytes(text), units);
}

TREEBIND_FLATTEN bool load_string(PyObject* source, std::string& value) {
  Units units;
  Object escaped;
  if (PyUnicode_Check(source)) {
    Py_ssize_t size;
    if (const char* data = PyUnicode_AsUTF8AndSize(source, &size)) {
      return value.assign(data, static_cast<std::size_t>(size)), true;
    }
    source = escaped = escaped_bytes(source);
  }
  return load_bytes(source, units) && (value.assign(static_cast<const char*>(units.data), units.size), true);
}

bool load_units(PyObject* source, std::size_t width, bool takes_bytes, Frame& frame, Units& units) {
  if (!PyUnicode_Check(source)) return takes_bytes && load_bytes(source, units);
  if (width == 1) return load_utf8(source, units);
  const Object encoded = checked(PyUnicode_AsEncodedString(source, width == 2 ? "utf-16" : "utf-32", "surrogatepass"));
  frame.expect_temporaries();
  lifetimes::add_stand_in(source, encoded);
  // The first unit is a byte order mark.
  units = {PyBytes_AS_STRING(encoded.ptr()) + width, static_cast<std::size_t>(Py_SIZE(encoded.ptr())) / width - 1};
  return true;
}

TREEBIND_FLATTEN PyObject* cast_units(const void* data, std::size_t size, std::size_t width) {
  const auto* first = static_cast<const char*>(data);
  const auto bytes = static_cast<Py_ssize_t>(size * width);
  if (width == 1) {
    // Python shares its strings of one character.
    if (size < 2 || !is_ascii(first, size)) return PyUnicode_DecodeUTF8(first, bytes, "surrogateescape");
    PyObject* text = PyUnicode_New(bytes, 127);
    if (text) std::memcpy(PyUnicode_1BYTE_DATA(text), first, size);
    return text;
  }
  // With the order stated, a leading U+FEFF stays in the text.
  int order = PY_LITTLE_ENDIAN ? -1 : 1;
  return (width == 2 ? PyUnicode_DecodeUTF16 : PyUnicode_DecodeUTF32)(first, bytes, "surrogatepass", &order);
}

char32_t only_character(PyObject* text, char32_t limit) {
  const Py_ssize_t size = PyObject_Length(text);
  if (size != 1) raise(PyExc_ValueError, "expected one character, not " + std::to_string(size));
  if (Units units; load_bytes(text, units)) return *static_cast<const unsigned char*>(units.data);
  const char32_t character = PyUnicode_ReadChar(text, 0);
  const bool is_escaped_byte = limit == 0x100 && character >= 0xDC80 && character <= 0xDCFF;
  if (is_escaped_byte) return character - 0xDC00;
  if (character >= limit) raise(PyExc_ValueError, "the character's code must be below " + std::to_string(limit));
  return character;
}

}  // namespace scalars

namespace standard {

bool load_path(PyObject* source, std::string& value) {
  PyObject* encoded;
  if (!PyUnicode_FSConverter(source, &encoded)) return PyErr_Clear(), false;
  value = PyBytes_AS_STRING(Object::steal(encoded).ptr());
  return true;
}

PyObject* cast_path(const std::string& value) {
  const Object text = checked(PyUnicode_DecodeFSDefaultAndSize(value.data(), static_cast<Py_ssize_t>(value.size())));
  return checked(PyImport_ImportModule("pathlib")).attr("Path")({text}).release();
}

}  // namespace standard
}  // namespace TREEBIND_NAMESPACE
