// What an object keeps alive because its C++ value was given pointers to it.
#include <algorithm>

#include "lenders.h"

namespace TREEBIND_NAMESPACE {
namespace lifetimes {

// An *aim* is an instance that was stored in a pointer, with the address that it had then. A retained list holds it.
static py::object aim_at(const State& target) {
  return py::make_tuple(py::handle(target.self), own(PyLong_FromVoidPtr(target.address())));
}

static py::handle retained_for_good() {
  static const py::handle all = py::dict().release();
  return all;
}

// What keeps the things that `receiver` is given: its root, or nothing if C++ owns it outright.
static PyObject* keeper_of(PyObject* receiver, bool own_storage) {
  if (!receiver || !as_instance(receiver)) return nullptr;
  for (;;) {
    const State* state = state_of(receiver);
    const bool is_owned = as_instance(receiver)->owned;
    // A handle forwards what it is given to the object that it stands for.
    if (is_owned && (own_storage || !state || !state->is_trivial())) return receiver;
    if (state && state->parent.lender) {
      receiver = state->parent.lender->self;
      continue;
    }
    static const Objects none;
    const Objects& owners = patients_of(receiver) ? *patients_of(receiver) : none;
    const auto owner = std::find_if(owners.begin(), owners.end(), [](PyObject* each) {
      return as_instance(each) && as_instance(each)->owned;
    });
    if (owner == owners.end()) return is_owned ? receiver : nullptr;
    receiver = *owner;
  }
}

static py::object address_key(PyObject* object) {
  py::detail::instance* instance = object ? as_instance(object) : nullptr;
  return own(PyLong_FromVoidPtr(instance ? slot_of(instance).value_ptr() : nullptr));
}

// A keeper's dict has its own things, and under the address of each object that lies in it a dict of that one's.
py::dict retained_for(PyObject* receiver, PyObject* keeper) {
  if (keeper && !retained_by(keeper)) py::detail::add_patient(keeper, py::dict().ptr());
  const auto all = py::reinterpret_borrow<py::dict>(keeper ? retained_by(keeper) : retained_for_good());
  if (receiver == keeper) return all;
  PyObject* part = PyDict_SetDefault(all.ptr(), py::make_tuple(address_key(receiver)).ptr(), py::dict().ptr());
  if (!part) throw_python_error();
  return py::reinterpret_borrow<py::dict>(part);
}

State* dangling_in(State& holder) {
  std::vector<std::pair<Object, const char*>> moved;
  std::vector<const char*> steady;
  for_each_aim(holder, [&](PyObject*, const State& target, const char* address) {
    if (target.address() == address) return steady.push_back(address);
    if (pointer_in(holder, address, target.info->type_size)) moved.emplace_back(Object::borrow(target.self), address);
  });
  for (const auto& [object, address] : moved) {
    // A pool gives the same address to the next object, which the holder may have been given since.
    if (std::find(steady.begin(), steady.end(), address) != steady.end()) continue;
    State& target = *state_of(object);
    if (target.is_unsettled) find_again(target);
    if (target.address() != address) return &target;
  }
  return nullptr;
}

Object take_retained(PyObject* receiver) {
  PyObject* keeper = keeper_of(receiver, true);
  PyObject* all = keeper ? retained_by(keeper) : retained_for_good().ptr();
  if (!all || !PyDict_GET_SIZE(all)) return {};
  if (keeper != receiver) return to_thin(py::handle(all).attr("pop")(py::make_tuple(address_key(receiver)), py::none()));
  Object taken = checked(PyDict_Copy(all));
  PyDict_Clear(all);
  return taken;
}

void retain(PyObject* receiver, PyObject* const* arguments, Ties::Mask mask, const void* slot) {
  const Lenders lenders(arguments, mask);
  PyObject* keeper = keeper_of(receiver, slot != nullptr);
  py::list stored;
  for (PyObject* object : lenders.objects) {
    // A field keeps the instance itself, so that what is made from its holder can be tied to it.
    State* state = slot && keeper == receiver ? state_of(object) : nullptr;
    if (state && root_of(state)->self != keeper) stored.append(aim_at(*state));
    // An instance that ends lets go of its root, where the pointer may still be good.
    for_each_root(object, [&](PyObject* root) {
      if (root != keeper && !PyDict_CheckExact(root)) stored.append(root);
    });
  }
  if (!slot && stored.empty()) return;
  const py::dict kept = retained_for(receiver, keeper);
  if (slot) return void(kept[own(PyLong_FromVoidPtr(const_cast<void*>(slot)))] = stored);
  for (const py::handle object : stored) kept[own(PyLong_FromVoidPtr(object.ptr()))] = object;
  // Only roots need keeping. What a field now points to is noted under that field too, for `dangling_in`.
  const State* holder = keeper && keeper == receiver ? state_of(receiver) : nullptr;
  for (PyObject* object : holder ? lenders.objects : Objects()) {
    const State* state = state_of(object);
    if (!state || !state->address() || is_within(state, holder)) continue;
    if (const char* field = pointer_in(*holder, state->address(), state->info->type_size)) {
      kept[py::make_tuple(py::none(), field - holder->address())] = py::list(py::make_tuple(aim_at(*state)));
    }
  }
}

Object kept_under(PyObject* receiver, Handle key, Handle value) {
  PyObject* kept = PyDict_SetDefault(retained_for(receiver, keeper_of(receiver, true)).ptr(), key, value);
  return checked(Py_XNewRef(kept));
}

static void adopt_all(PyObject* receiver, PyObject* const* arguments, Ties::Mask mask) {
  State* parent = receiver ? state_of(receiver) : nullptr;
  for_each_argument(arguments, parent ? mask : 0, [&](PyObject* argument) {
    State* state = state_of(argument);
    // A library refuses what belongs to another root.
    if (state && root_of(state) == root_of(parent)) move_into(*state, *parent);
  });
}

// An object that C++ has taken over, or shares, outlives its wrapper and still points to what that was tied to.
static void inherit_ties(PyObject* receiver, PyObject* const* arguments, const Binding& binding) {
  const Lenders given(arguments, binding.ties.consumed | binding.ties.handed);
  const auto keep = [&](PyObject* tie) {
    if (tie != receiver) kept_under(receiver, own(PyLong_FromVoidPtr(tie)), tie);
  };
  for (PyObject* object : given.objects) {
    const State* state = state_of(object);
    // The object of a Python subclass keeps its wrapper.
    if (!state || state->instance()->is_alias) continue;
    note_handed(object, binding.name);
    if (state->parent.lender) keep(root_of(state->parent.lender)->self);
    if (const Objects* ties = patients_of(object)) {
      for (PyObject* tie : Objects(*ties)) keep(tie);
    }
  }
}

// The pointers that one was given may now be in another.
TREEBIND_NOINLINE void trade(PyObject* const* arguments, Ties::Mask mask) {
  for_each_argument(arguments, mask, [&](PyObject* giver) {
    PyObject* keeper = keeper_of(giver, true);
    PyObject* kept = keeper ? retained_by(keeper) : nullptr;
    if (kept && keeper != giver) kept = PyDict_GetItem(kept, py::make_tuple(address_key(giver)).ptr());
    std::vector<Object> items;
    if (kept) for_each_item(kept, [&](PyObject* item) { items.push_back(Object::borrow(item)); });
    // A copy has what its original was given among its owners.
    if (const Objects* owners = keeper == giver ? patients_of(giver) : nullptr) {
      for (PyObject* owner : *owners) {
        if (!PyDict_CheckExact(owner)) items.push_back(Object::borrow(owner));
      }
    }
    for_each_argument(arguments, mask, [&](PyObject* taker) {
      for (const Object& item : items) {
        if (taker != giver && item.ptr() != taker && state_of(taker)) kept_under(taker, own(PyLong_FromVoidPtr(item.ptr())), item);
      }
    });
  });
}

TREEBIND_NOINLINE void keep_arguments(const Binding& binding, PyObject* const* arguments, PyObject* result) {
  const Ties& ties = binding.ties;
  PyObject* receiver = ties.retainer >= 0 ? arguments[ties.retainer] : nullptr;
  if (ties.retainer == Ties::kResult) for_each_item(result, [&](PyObject* item) { receiver = item; });
  if (ties.retained) retain(receiver, arguments, ties.retained, nullptr);
  for (int index = 0; ties.stored >> index; ++index) {
    // Each parameter has a place of its own, and any address inside the binding will name it.
    if (ties.stored >> index & 1) retain(receiver, arguments, args(index), reinterpret_cast<const char*>(&ties) + index);
  }
  const bool has_failed = ties.borrowed && result == Py_None;
  if (ties.flags & Ties::kAdopts && !has_failed) adopt_all(receiver, arguments, ties.retained | ties.stored);
  if (ties.consumed | ties.handed) inherit_ties(receiver, arguments, binding);
}

// A call that fails may leave a view as it was, so that does not replace what the last success kept.
TREEBIND_NOINLINE void keep_viewed(const Ties& ties, PyObject* const* arguments, PyObject* result) {
  const char* slot = reinterpret_cast<const char*>(&ties.filled) + (result == Py_False);
  Objects views;
  for_each_argument(arguments, ties.filled, [&](PyObject* argument) { add_items(argument, views); });
  for (PyObject* view : views) {
    if (state_of(view)) retain(view, arguments, ties.viewed, slot);
  }
}

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
