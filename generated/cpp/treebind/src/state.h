// What the runtime knows of one instance, besides its value. It follows the holder, and starts as zeros.
#pragma once

#include <cstring>
#include <forward_list>
#include <memory>

#include "internal.h"
#include "treebind/lifetimes.h"

namespace TREEBIND_NAMESPACE {
namespace lifetimes {

struct State;

// Keeps a lender alive, and lets it find the dependent, which ends when it does.
struct Link {
  State* lender;
  State* dependent;
  Link* next;
  Link** back;
};

// How an element was reached, and where it was when its container changed.
struct Route {
  const Binding* binding = nullptr;
  // Those after the receiver.
  Object arguments;
  // Where the container's `std::vector` starts in the lender, and the element in that.
  std::ptrdiff_t vector_at = -1;
  std::uintptr_t element_at = 0;
  // The lender's count of removals when the element was first found, and when it was unsettled.
  std::uint32_t shrunk = 0, lender_shrunk = 0;
  // Where it starts in the lender, if it lies in an `optional` or a `variant` there, and whether a flag follows it.
  std::ptrdiff_t place_at = -1;
  bool has_flag = false;
  // Whether a removal unsettled it.
  bool is_in_doubt = false;
  void* address = nullptr;
  const char* unsettled_by = nullptr;
};

// The references to a counted object that Python holds besides the first. Each takes a release of its own to end.
class References {
 public:
  References() = default;
  References(const References&) = delete;
  ~References() {
    if (!owned_) return;
    const py::error_scope pending;
    while (owned_--) release_(value_);
  }

  // With `release`, it is released on collection.
  void add(void* value, void (*release)(void*)) {
    ++count_;
    if (release) ++owned_, value_ = value, release_ = release;
  }

  // For a call that releases one. False if only the first is left.
  bool drop() { return count_ && (--count_, owned_ -= owned_ > 0, true); }
  // The first was only borrowed, and another takes its place.
  bool promote() { return count_ && (--count_, true); }
  void abandon() { count_ = owned_ = 0; }

 private:
  std::size_t count_ = 0, owned_ = 0;
  void* value_ = nullptr;
  void (*release_)(void*) = nullptr;
};

// What few instances need.
struct Extras {
  // To the other objects that the value points to.
  std::forward_list<Link> links;
  // The latest root, other than its own, that the instance was reached from.
  Object other_root;
  // The pointer that C++ is given to an object of a Python subclass, or the value of a view that has ended.
  std::shared_ptr<void> held;
  References references;
  // The `std::function`s that calls on it were given.
  std::vector<Object> callables;
};

struct State {
  // First, since `value_at_hand` reads it.
  bool is_constant;
  // Whether ties or a loan have met it.
  bool is_known;
  bool is_lent;
  // Its value is null until it is found again.
  bool is_unsettled;
  // Whether it lies in its parent's own bytes, and where.
  bool is_part;
  // Whether anything shows that it lies inside its parent.
  bool is_placed;
  Storage storage;
  // The parent's list that it is in: the least stable storage of any settled element at or below it.
  Storage watched;
  std::uint32_t offset;
  Changes changes;
  std::uint32_t depth;
  // Whether `extras` has ever listed callables.
  bool has_callables;
  // Whether a call on it has been known to give nodes of its own to a callback.
  bool lends_nodes;
  // The count of `losses` when its value last became null, or zero.
  std::uint32_t lost_at;
  PyObject* self;
  const Info* info;
  Link parent;
  Link* dependents[3];
  const char* ended_by;
  Route* route;
  Extras* extras;

  py::detail::instance* instance() const { return reinterpret_cast<py::detail::instance*>(self); }
  instances::Slot slot() const { return {instance(), info, 0, 0}; }
  char* address() const { return static_cast<char*>(instance()->nonsimple.values_and_holders[0]); }
  bool is_owned() const { return instance()->owned; }
  bool is_trivial() const { return static_cast<const Class*>(info->get_buffer_data)->is_trivial; }
  Extras& more() { return *(extras ? extras : extras = new Extras); }
};

static_assert(instances::kStateAt == 1 + sizeof(py::smart_holder) / sizeof(void*) && offsetof(State, is_constant) == 0);

inline State& state_at(const instances::Slot& slot) {
  State& state = *reinterpret_cast<State*>(slot.vh + instances::kStateAt);
  state.self = reinterpret_cast<PyObject*>(slot.inst);
  state.info = slot.type;
  return state;
}

State* find_state(PyObject* object);

// That of the class itself, where pybind11 has its trampoline's.
inline std::size_t size_of(const State& state) { return static_cast<const Class*>(state.info->get_buffer_data)->size; }

// A `std::vector` is these three pointers in every standard library. They are compared, and never followed.
struct VectorWords {
  std::uintptr_t begin, end, capacity;

  explicit VectorWords(const char* vector) { std::memcpy(this, vector, sizeof *this); }
  VectorWords(const State& holder, std::ptrdiff_t at) : VectorWords(holder.address() + at) {}

  bool has(std::uintptr_t offset, std::size_t size) const {
    return begin && begin < end && end <= capacity && offset < end - begin && size <= end - begin - offset;
  }
};

static_assert(sizeof(std::vector<void*>) >= sizeof(VectorWords));

// For the collector and for a dying instance, which must not look types up. Null if the state was never used.
inline State* used_state_of(PyObject* object) {
  const auto* instance = reinterpret_cast<py::detail::instance*>(object);
  void** const values = instance->nonsimple.values_and_holders;
  if (instance->simple_layout || !values) return nullptr;
  auto* state = reinterpret_cast<State*>(values + instances::kStateAt);
  return reinterpret_cast<std::uint8_t*>(state + 1) <= instance->nonsimple.status && state->self == object ? state
                                                                                                           : nullptr;
}

// Null for anything but an instance of one of this module's classes.
TREEBIND_INLINE State* state_of(PyObject* object) {
  if (Py_TYPE(object)->tp_methods == instances::common_methods) {
    const auto* instance = reinterpret_cast<py::detail::instance*>(object);
    auto* state = reinterpret_cast<State*>(instance->nonsimple.values_and_holders + instances::kStateAt);
    if (TREEBIND_LIKELY(state->self)) return state;
  }
  return find_state(object);
}

inline void insert(Link& link, Storage list) {
  Link*& first = link.lender->dependents[static_cast<int>(list)];
  if ((link.next = first)) first->back = &link.next;
  link.back = &first;
  first = &link;
}

inline void remove(Link& link) {
  if ((*link.back = link.next)) link.next->back = link.back;
}

// Returns the link's reference to the lender, or a null object.
inline Object cut(Link& link) {
  if (!link.lender) return {};
  remove(link);
  return Object::steal(std::exchange(link.lender, nullptr)->self);
}

// Whether `state` is `outer`, or lies inside it.
inline bool is_within(const State* state, const State* outer) {
  while (state && state != outer) state = state->parent.lender;
  return state != nullptr;
}

// Calls `visit` on an object, or on everything inside it if it is a converted container.
template <class Visit>
void for_each_item(PyObject* object, const Visit& visit) {
  if (PyLong_CheckExact(object) || PyFloat_CheckExact(object)) return;
  if (PyList_Check(object) || PyTuple_Check(object)) {
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); ++i) {
      for_each_item(PySequence_Fast_GET_ITEM(object, i), visit);
    }
  } else if (PyDict_Check(object)) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(object, &at, &key, &value);) {
      for_each_item(key, visit);
      for_each_item(value, visit);
    }
  } else if (state_of(object)) {
    visit(object);
  } else if (PyAnySet_Check(object)) {
    for (py::handle item : py::handle(object)) for_each_item(item.ptr(), visit);
  } else if (object != Py_None && !PyLong_Check(object) && !PyFloat_Check(object)) {
    visit(object);
  }
}

// Calls `visit` with the chosen arguments.
template <class Visit>
TREEBIND_INLINE void for_each_argument(PyObject* const* arguments, Ties::Mask mask, const Visit& visit) {
  for (; mask; mask >>= 1, ++arguments) {
    if (mask & 1) visit(*arguments);
  }
}

// lifetimes.ipp, borrowing.ipp and retaining.ipp

bool points_into(const State& holder, const State& target);
// An object that was stored in one of the holder's pointers, and is no longer where that points. Or null.
State* dangling_in(State& holder);
// The items of an argument, also of one that was read through a copy, as a generator is.
void add_items(PyObject* argument, std::vector<PyObject*>& items);
// Removes what was retained for an instance, and returns it.
Object take_retained(PyObject* receiver);
// Makes an instance that has no parent an element of `holder`.
void make_element(State& state, State& holder, Storage storage);
// Python owns the value from now on, so it no longer lies in anything.
void set_free(PyObject* object);
// Takes a dying instance out of all lists. What it kept must outlive its value, and is added to `kept`.
void forget(State& state, std::vector<Object>& kept);

// endings.ipp

[[noreturn]] void raise_ended(PyObject* object);
// Drops the pointer that is kept for `weak_ptr`s to a subclass's object, if C++ has no copy of it.
void stop_sharing(State& state);
// Python's value has gone to C++: the views into it end, and so does the instance unless C++ keeps that alive.
void note_given_away(PyObject* object);
void note_handed(PyObject* object, const char* by);
// Makes its value null.
void lose(State& state);
void end_view(State& view, const char* by);
void finish_destroying(const Binding& binding, PyObject* const* arguments);

// chains.ipp

// The instances of the nodes that follow `head`, each of which has its link at this offset.
std::vector<Object> nodes_after(const State& head, std::size_t link);

// loans.ipp

// Before a change to `holder`: the lent objects that lie in its containers become its elements.
void claim_lent(State& holder, const Binding& binding, bool removes);

// elements.ipp

// Its `vector_at` is negative unless the element lies in a vector which `holder` has by value.
Route place_in_vector(std::uintptr_t element, std::size_t size, const State& holder);
void note_element(State& element, const Binding& binding, PyObject* const* arguments);
void watch(State& state, Storage storage);
// `result` is null before the call.
void note_changes(const Binding& binding, PyObject* const* arguments, PyObject* result);
// Gives an unsettled element its value back, or ends it.
void find_again(State& element);

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
