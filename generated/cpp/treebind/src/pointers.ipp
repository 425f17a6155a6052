// Raw pointers on their way in and out.
#include "treebind/pointers.h"

#include <algorithm>
#include <array>

namespace TREEBIND_NAMESPACE {
namespace pointers {
namespace {

constexpr const char* kNullType = "treebind.Null";
// Pages that nothing touches cost nothing.
constexpr std::size_t kRoomBytes = std::size_t{8} << 20;

// As a float or a double this is a NaN, so a callee that reads on gives no plausible number.
constexpr auto kGuard = [] {
  std::array<std::uint32_t, 32> words{};
  for (auto& word : words) word = 0x7FF5A5A7;
  return words;
}();

// The GIL is held whenever one is taken or returned.
std::vector<void*>& spare_rooms() {
  static auto* rooms = new std::vector<void*>;
  return *rooms;
}

bool flatten(PyObject* source, const std::size_t* shape, std::size_t rank, PyObject* items) {
  if (!rank) return PyList_Append(items, source) == 0 || (throw_python_error(), false);
  if (!PyList_Check(source) && !PyTuple_Check(source)) return false;
  if (static_cast<std::size_t>(PySequence_Fast_GET_SIZE(source)) != *shape) return false;
  for (std::size_t i = 0; i < *shape; ++i) {
    if (!flatten(PySequence_Fast_GET_ITEM(source, i), shape + 1, rank - 1, items)) return false;
  }
  return true;
}

}  // namespace

// By name, so that one module takes another's.
bool is_null(PyObject* source) { return std::strcmp(Py_TYPE(source)->tp_name, kNullType) == 0; }

void* take_room() {
  auto& rooms = spare_rooms();
  if (rooms.empty()) return rooms.reserve(rooms.capacity() + 1), ::operator new(kRoomBytes);
  void* room = rooms.back();
  rooms.pop_back();
  return room;
}

void return_room(void* room) { spare_rooms().push_back(room); }

void guard(void* start) { std::memcpy(start, kGuard.data(), sizeof kGuard); }

bool is_guarded(const void* start) { return std::memcmp(start, kGuard.data(), sizeof kGuard) == 0; }

bool load_shape(PyObject* source, std::size_t* shape, std::size_t rank, Object& items) {
  if (PyObject_CheckBuffer(source)) {
    items = Object::steal(PyMemoryView_FromObject(source));
    if (!items) return PyErr_Clear(), false;
    const Py_buffer& view = *PyMemoryView_GET_BUFFER(items.ptr());
    if (static_cast<std::size_t>(view.ndim) != rank) return false;
    return std::copy_n(view.shape, rank, shape), true;
  }
  PyObject* first = source;
  for (std::size_t axis = 0; axis < rank && (PyList_Check(first) || PyTuple_Check(first)); ++axis) {
    if (!(shape[axis] = static_cast<std::size_t>(PySequence_Fast_GET_SIZE(first)))) break;
    first = PySequence_Fast_GET_ITEM(first, 0);
  }
  items = checked(PyList_New(0));
  lifetimes::add_stand_in(source, items);
  return flatten(source, shape, rank, items);
}

void raise_negative() { raise(PyExc_ValueError, "a length is negative"); }

void raise_overrun(const char* name) {
  PyErr_Format(PyExc_BufferError,
               "the function wrote more than one item to %s: give its length in a rule, as `array = {%s = LENGTH}`",
               name, name);
  throw_python_error();
}

}  // namespace pointers

Object null_object() {
  PyType_Slot slots[] = {
      {Py_tp_repr, reinterpret_cast<void*>(+[](PyObject*) { return PyUnicode_FromString("NULL"); })},
      {Py_nb_bool, reinterpret_cast<void*>(+[](PyObject*) { return 0; })},
      {Py_tp_doc, const_cast<char*>("Passes a null pointer, where nothing says whether one is allowed.")},
      {0, nullptr}};
  PyType_Spec spec{pointers::kNullType, sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, slots};
  return checked(PyType_FromSpec(&spec))();
}

bool CopiedTexts::load(PyObject* source, bool convert) {
  Texts texts;
  if (!texts.load(source, convert)) return false;
  struct Copies {
    std::vector<std::string> texts;
    std::vector<char*> starts;
  };
  auto* copies = new Copies{{texts.data, texts.data + texts.size}, {}};
  lifetimes::add_stand_in(source, boxed(copies));
  for (std::string& text : copies->texts) copies->starts.push_back(text.data());
  copies->starts.push_back(nullptr);
  data = copies->starts.data();
  size = texts.size;
  return true;
}

Count operator+(Count left, Count right) { return {left.value + (std::min)(right.value, SIZE_MAX - left.value)}; }

Count operator-(Count left, Count right) {
  return {left.value == SIZE_MAX ? SIZE_MAX : left.value - (std::min)(left.value, right.value)};
}

Count operator*(Count left, Count right) {
  return {left.value && right.value > SIZE_MAX / left.value ? SIZE_MAX : left.value * right.value};
}

Count operator/(Count left, Count right) {
  if (!right.value) raise(PyExc_ValueError, "a stride, or the divisor of a length, is zero");
  return {left.value == SIZE_MAX ? SIZE_MAX : left.value / right.value};
}

void require_room(std::size_t size, std::size_t needed, const char* name) {
  if (size >= needed) return;
  raise(PyExc_ValueError,
        name + (" must have at least " + std::to_string(needed)) + " items, not " + std::to_string(size));
}

}  // namespace TREEBIND_NAMESPACE
