// Finding and calling Python's overrides and callbacks.
#include "treebind/callbacks.h"

#include <cstring>
#include <unordered_map>

#include "addresses.h"
#include "family.h"
#include "calling_back.h"
#include "internal.h"

namespace TREEBIND_NAMESPACE {
namespace callbacks {
namespace {

thread_local BaseCall base_call;

[[noreturn]] TREEBIND_NOINLINE void raise_unsuitable_result(Handle result, const char* name) {
  raise(PyExc_TypeError, std::string(name) + " returned an unsuitable " + Py_TYPE(result.ptr())->tp_name);
}

// Names are literals, so their addresses tell them apart. Null if memory has run out.
PyObject* interned(const char* name) {
  static std::pair<const char*, PyObject*> latest;
  if (latest.first == name && latest.second) return latest.second;
  static auto* known = new std::unordered_map<const char*, PyObject*>;
  PyObject*& found = (*known)[name];
  latest = {name, found ? found : found = PyUnicode_InternFromString(name)};
  return found;
}

}  // namespace

BaseCall& current_base_call() { return base_call; }

Object call(Handle function, std::initializer_list<Handle> arguments) {
  static_assert(std::is_standard_layout_v<Handle> && sizeof(Handle) == sizeof(PyObject*));
  PyObject* result =
      threads::call_back(function, reinterpret_cast<PyObject* const*>(arguments.begin()), arguments.size());
  if (!result) errors::throw_pending();
  return Object::steal(result);
}

Object call(Handle function, std::initializer_list<Handle> arguments, lifetimes::Loan& loan, const char* name) {
  loan.add(arguments, name);
  return call(function, arguments);
}

TREEBIND_FLATTEN void load_result(Handle result, const char* name, void* state, bool (*load)(void*, PyObject*, Frame&),
                 void (*use)(void*)) {
  CallFrame frame(true);
  if (!load(state, result, frame)) raise_unsuitable_result(result, name);
  use(state);
}

void throw_or_park(Handle culprit) {
  unwinding::rethrow_if_safe();
  fail();
  parked::park(culprit);
}

void give_up() {
  try {
    throw std::bad_function_call();
  } catch (...) {
    unwinding::rethrow_if_safe();
    // The main thread must go on, or the process would never end.
    if (threads::is_destroying()) throw;
  }
  threads::stay_for_ever();
}

}  // namespace callbacks

void CalledFromPython::begin(const void* whole, const char* name) noexcept { callbacks::base_call = {whole, name}; }

CalledFromPython::~CalledFromPython() { callbacks::base_call.object = nullptr; }

TREEBIND_FLATTEN bool find_override(FoundOverride& found, const void* self, const void* whole, const Class& type, const char* name) {
  // The method that Python called may be bound in the module of a base class.
  for (const family::Member* member = family::self.first; member; member = member->next) {
    callbacks::BaseCall& base_call = member->base_call();
    if (base_call.object == whole && std::strcmp(base_call.name, name) == 0) {
      base_call.object = nullptr;
      return false;
    }
  }
  threads::Visit visit;
  if (!threads::enter(visit)) return false;
  if (Object object = Object::steal(instances::Addresses::find(self, instances::info_of(type)))) {
    PyObject* key = callbacks::interned(name);
    Object method = Object::steal(key ? PyObject_GetAttr(object, key) : nullptr);
    if (!method) PyErr_Clear();
    if (method && !method.is_none() && !PyCFunction_Check(py::detail::get_function(method.ptr()).ptr())) {
      found = {method.release(), object.release(), name, visit};
      return true;
    }
  }
  threads::leave(visit);
  return false;
}

TREEBIND_FLATTEN Override::~Override() {
  loan_.reset();
  Py_DECREF(found_.method);
  Py_DECREF(found_.self);
  threads::leave(found_.visit);
}

TREEBIND_FLATTEN Object Override::operator()(std::initializer_list<Handle> arguments) const {
  return callbacks::call(found_.method, arguments, loan_.emplace(), found_.name);
}

void* Override::keep_object(Handle value, const direct::Expected& expected) const {
  CallFrame frame(true);
  void* object;
  if (!direct::load_instance(value, expected, frame, object)) callbacks::raise_unsuitable_result(value, found_.name);
  PyObject* kept = value;
  lifetimes::retain(found_.self, &kept, args(0), nullptr);
  return object;
}

// A key that only equal values have. A null object for a value that holds more than plain data.
static Object snapshot_of(PyObject* value) {
  if (PyUnicode_CheckExact(value) || PyBytes_CheckExact(value) || PyLong_Check(value) || value == Py_None) {
    return Object::borrow(value);
  }
  // Zeros of either sign are equal, and NaNs are not.
  if (PyFloat_Check(value)) return checked(Py_BuildValue("(Ny)", PyObject_Repr(value), "float"));
  const bool is_dict = PyDict_Check(value);
  if (!is_dict && !PyList_Check(value) && !PyTuple_Check(value) && !PyAnySet_Check(value)) return {};
  const Object items = checked(is_dict ? PyDict_Items(value) : PySequence_List(value));
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(items.ptr()); ++i) {
    Object item = snapshot_of(PyList_GET_ITEM(items.ptr(), i));
    if (!item) return {};
    PyList_SetItem(items, i, item.release());
  }
  return checked(PyList_AsTuple(items));
}

void* Override::keep_result(Handle value, Handle storage, const void* type,
                            bool (*load)(void*, PyObject*, Frame&)) const {
  CallFrame frame(true);
  if (!load(PyCapsule_GetPointer(storage, nullptr), value, frame)) {
    callbacks::raise_unsuitable_result(value, found_.name);
  }
  Object key = snapshot_of(value);
  if (PyObject* given = value; !key) {
    lifetimes::retain(found_.self, &given, args(0), nullptr);
    key = Object::borrow(storage);
  }
  // The snapshot holds the very strings that a view points into.
  const Object place = checked(Py_BuildValue("nsO", reinterpret_cast<Py_ssize_t>(type), found_.name, key.ptr()));
  return PyCapsule_GetPointer(lifetimes::kept_under(found_.self, place, storage), nullptr);
}

void Override::park() const {
  fail();
  parked::park(found_.method);
}

void report_not_overridden(const char* name, bool must_throw) {
  const threads::Visitor visitor;
  if (!visitor) return;
  try {
    raise(PyExc_NotImplementedError, std::string(name) + " is pure virtual, and the Python class does not override it");
  } catch (...) {
    if (must_throw) throw;
    callbacks::throw_or_park(Py_None);
  }
}

Handle item_of(Handle results, std::size_t index, std::size_t count) {
  if (!PyTuple_Check(results.ptr()) || static_cast<std::size_t>(PyTuple_GET_SIZE(results.ptr())) != count) {
    raise(PyExc_TypeError, "the override must return a tuple of " + std::to_string(count) + " values");
  }
  return PyTuple_GET_ITEM(results.ptr(), index);
}

Object with_changed(Object returned, bool has_result, std::initializer_list<Handle> arguments) {
  const auto count = static_cast<Py_ssize_t>(has_result + arguments.size());
  const bool is_whole = PyTuple_Check(returned.ptr()) && PyTuple_GET_SIZE(returned.ptr()) == count;
  if (has_result ? is_whole : !returned.is_none()) return returned;
  if (count == 1) return Object::borrow(*arguments.begin());
  Object all = checked(PyTuple_New(count));
  Py_ssize_t at = 0;
  if (has_result) PyTuple_SET_ITEM(all.ptr(), at++, returned.release());
  for (const Handle argument : arguments) PyTuple_SET_ITEM(all.ptr(), at++, Py_NewRef(argument.ptr()));
  return all;
}

LentMemory::LentMemory(const void* data, std::size_t bytes, bool writable, const char* format) {
  char* first = data ? static_cast<char*>(const_cast<void*>(data)) : const_cast<char*>("");
  const auto size = static_cast<Py_ssize_t>(data ? bytes : 0);
  const Object whole = checked(PyMemoryView_FromMemory(first, size, writable ? PyBUF_WRITE : PyBUF_READ));
  view = checked(PyObject_CallMethod(whole, "cast", "s", format));
}

LentMemory::~LentMemory() {
  const py::error_scope pending;
  Py_XDECREF(PyObject_CallMethod(view, "release", nullptr));
}

}  // namespace TREEBIND_NAMESPACE
