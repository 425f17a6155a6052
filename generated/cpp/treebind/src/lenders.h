// What borrowing.ipp and retaining.ipp both ask of an instance: what lends to it, and what it keeps.
#pragma once

#include <cstring>
#include <unordered_map>

#include "family.h"
#include "state.h"

namespace TREEBIND_NAMESPACE {
namespace lifetimes {

using instances::as_instance;
using instances::slot_of;

inline PyObject* retained_by(PyObject* object) {
  if (Objects* patients = patients_of(object)) {
    for (PyObject* patient : *patients) {
      if (PyDict_CheckExact(patient)) return patient;
    }
  }
  return nullptr;
}

// Temporaries that stand for an argument during a call, such as the result of an implicit conversion.
inline std::unordered_multimap<PyObject*, PyObject*>& stand_ins() { return family::shared().stand_ins; }

// The objects that the chosen arguments gave C++ a way to.
class Lenders {
 public:
  Lenders(PyObject* const* arguments, Ties::Mask mask) {
    for_each_argument(arguments, mask, [&](PyObject* argument) { add(argument); });
  }

  Objects objects;

 private:
  void add(PyObject* argument) {
    add_stand_ins(argument);
    for_each_item(argument, [&](PyObject* item) {
      if (item != argument) add_stand_ins(item);
      // A view stops a bytearray from being resized while C++ points into it.
      if (!PyBytes_Check(item) && PyObject_CheckBuffer(item) && !as_instance(item)) {
        item = pins_.emplace_back(checked(PyMemoryView_FromObject(item))).ptr();
      }
      objects.push_back(item);
    });
  }

  void add_stand_ins(PyObject* object) {
    if (stand_ins().empty()) return;
    Objects found;
    for (auto [at, last] = stand_ins().equal_range(object); at != last; ++at) found.push_back(at->second);
    for (PyObject* temporary : found) {
      if (temporary != object) add(temporary);
    }
  }

  std::vector<Object> pins_;
};

// The first word of the holder that points into these bytes, or null.
inline const char* pointer_in(const State& holder, const char* begin, std::size_t size) {
  for (std::size_t at = 0; holder.address() && at + sizeof(void*) <= holder.info->type_size; at += sizeof(void*)) {
    std::uintptr_t word;
    std::memcpy(&word, holder.address() + at, sizeof word);
    if (word - reinterpret_cast<std::uintptr_t>(begin) < size) return holder.address() + at;
  }
  return nullptr;
}

// The first object above a borrowed one that Python owns, or else the topmost.
inline State* root_of(State* state) {
  while (!state->is_owned() && state->parent.lender) state = state->parent.lender;
  return state;
}

// Calls `visit` with what must live for `object`'s value to.
template <class Visit>
void for_each_root(PyObject* object, const Visit& visit) {
  for (State* state = state_of(object); state && !state->is_owned(); state = state->parent.lender) {
    if (const Objects* owners = patients_of(state->self)) {
      for (PyObject* owner : Objects(*owners)) visit(owner);
    }
    if (state->extras && state->extras->other_root) visit(state->extras->other_root.ptr());
    if (!state->parent.lender) return;
    object = state->parent.lender->self;
  }
  visit(object);
}

// Calls `visit` with the key, the target and the address of each aim that `holder` retains.
template <class Visit>
void for_each_aim(const State& holder, const Visit& visit) {
  PyObject *stored = retained_by(holder.self), *key, *list;
  for (Py_ssize_t at = 0; stored && PyDict_Next(stored, &at, &key, &list);) {
    for (Py_ssize_t i = 0; PyList_CheckExact(list) && i < PyList_GET_SIZE(list); ++i) {
      PyObject* aim = PyList_GET_ITEM(list, i);
      State* target =
          PyTuple_CheckExact(aim) && PyTuple_GET_SIZE(aim) == 2 ? state_of(PyTuple_GET_ITEM(aim, 0)) : nullptr;
      if (target) visit(key, *target, static_cast<const char*>(PyLong_AsVoidPtr(PyTuple_GET_ITEM(aim, 1))));
    }
  }
}

// borrowing.ipp

void move_into(State& state, State& parent);
// Ties the object that a constructor has made.
void borrow_for_new(const Binding& binding, PyObject* const* arguments);

// retaining.ipp

py::dict retained_for(PyObject* receiver, PyObject* keeper);
void trade(PyObject* const* arguments, Ties::Mask mask);
void keep_arguments(const Binding& binding, PyObject* const* arguments, PyObject* result);
void keep_viewed(const Ties& ties, PyObject* const* arguments, PyObject* result);

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
