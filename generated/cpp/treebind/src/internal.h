// What the runtime's sources share, and generated code never sees.
#pragma once

#include <optional>
#include <vector>

#include "treebind/instances.h"
#include "treebind/lifetimes.h"
#include "treebind/tested_pybind11.h"

namespace TREEBIND_NAMESPACE {

using Info = py::detail::type_info;

// `checked`, for pybind11's objects.
inline py::object own(PyObject* result) {
  if (!result) throw_python_error();
  return py::reinterpret_steal<py::object>(result);
}

inline Object to_thin(py::object object) { return Object::steal(object.release().ptr()); }

// The only frame that can start without a place for temporaries.
struct CallFrame : Frame {
  std::optional<py::detail::loader_life_support> temporaries;

  explicit CallFrame(bool convert) : Frame{convert, false} {}
};

py::object module_name(py::handle scope);
void publish_type(py::handle scope, const char* name, py::handle type, const char* doc);

namespace errors {
// Throws Python's pending error: as the bound C++ class if it is one, so that C++ can catch it.
[[noreturn]] void throw_pending();
}  // namespace errors

namespace parked {

// How many exceptions wait, on any thread.
inline std::size_t count = 0;

// Takes Python's pending error. On a thread that Python did not call from, it goes to `sys.unraisablehook`.
void park(Handle culprit);
// Makes what waits for this call the pending error, in the place of any other. False if nothing does.
bool restore();

// What a call returns, unless a callback has raised during it.
TREEBIND_INLINE PyObject* unless_raised(PyObject* result) {
  if (TREEBIND_LIKELY(!count) || !restore()) return result;
  const py::error_scope raised;
  Py_XDECREF(result);
  return nullptr;
}

}  // namespace parked

namespace family {
// Whether a module that shares types with this one registered the class.
bool is_of_relative(const Info* info);
}  // namespace family

namespace instances {

using Slot = py::detail::value_and_holder;

inline Info* info_of(const Class& type) { return static_cast<Info*>(type.info); }

// pybind11 calls this for an instance that its own casters make.
void initialise(py::detail::instance* instance, const void* holder);

// Null for a class that an unrelated module or hand-written code registered. No class here has pybind11's buffer
// support, so its pointer for that is free.
TREEBIND_INLINE const Class* class_in(const Info* info) {
  const bool is_ours = TREEBIND_LIKELY(info->init_instance == initialise) || family::is_of_relative(info);
  return is_ours ? static_cast<const Class*>(info->get_buffer_data) : nullptr;
}

inline py::detail::instance* as_instance(PyObject* object) {
  static PyTypeObject* const base = reinterpret_cast<PyTypeObject*>(py::detail::get_internals().instance_base);
  return PyObject_TypeCheck(object, base) ? reinterpret_cast<py::detail::instance*>(object) : nullptr;
}

// The first C++ value in an instance. Only a Python class with several bound bases has more.
inline Slot slot_of(py::detail::instance* instance) {
  return {instance, py::detail::all_type_info(Py_TYPE(instance)).front(), 0, 0};
}

// What every bound class has. No subclass inherits this pointer, so it also marks the classes themselves.
extern PyMethodDef common_methods[];

template <class Visit>
void for_each_at(const void* address, const Visit& visit) {
  for (auto [at, last] = py::detail::get_internals().registered_instances.equal_range(address); at != last; ++at) {
    if (Py_REFCNT(at->second)) visit(reinterpret_cast<PyObject*>(at->second));
  }
}

// Makes the instance's values null, and sees that Python never deletes them.
void abandon(py::detail::instance* instance);
// Gives a borrowed instance that was abandoned a value again.
void restore(Slot slot, void* value);
// For an object of a Python subclass: C++ owns it from now on, and it keeps its wrapper until it is deleted.
bool lend_to_trampoline(Slot slot);

}  // namespace instances

namespace lifetimes {

using Objects = std::vector<PyObject*>;

Objects* patients_of(PyObject* object);
void borrow_all(PyObject* result, const Binding& binding, PyObject* const* arguments);
// `slot` names the place that is overwritten, if one is.
void retain(PyObject* receiver, PyObject* const* arguments, std::uint64_t mask, const void* slot);
// Retains `value` for `receiver`, unless something is kept under that key already. Returns what is.
Object kept_under(PyObject* receiver, Handle key, Handle value);

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
