// pybind11's table of instances by address, through which its casters and the runtime both find a wrapper again.
//
// Temporaries come and go at a few addresses. So an instance that dies leaves its entry behind as a *vacancy*, for the
// next one at that address. A vacancy lists a dummy that holds no class, which no search of pybind11's can match.
#pragma once

#include <algorithm>

#include "state.h"

namespace TREEBIND_NAMESPACE {
namespace instances {

class Addresses {
 public:
  static TREEBIND_INLINE void add(Slot& slot) {
    Addresses& self = get();
    slot.set_instance_registered();
    Latest& latest = self.latest_at(slot.value_ptr());
    if (TREEBIND_UNLIKELY(!latest.is_vacant() || latest.entry->first != slot.value_ptr() ||
                          !slot.type->simple_ancestors)) {
      return self.insert(slot, latest);
    }
    latest.entry->second = slot.inst;
    latest.storage = slot.vh;
  }

  static TREEBIND_INLINE void remove(Slot& slot) {
    Addresses& self = get();
    Latest& latest = self.latest_at(slot.value_ptr());
    if (TREEBIND_UNLIKELY(latest.storage != slot.vh || !class_in(slot.type))) return self.erase(slot);
    latest.entry->second = &self.nobody_;
    latest.storage = nullptr;
  }

  // A new reference to the instance of this class at this address, or null.
  static TREEBIND_INLINE PyObject* find(const void* address, const Info* info) {
    py::detail::instance_map& table = get().table_;
    for (auto at = table.find(address); at != table.end() && at->first == address; ++at) {
      auto* object = reinterpret_cast<PyObject*>(at->second);
      // A vacancy, or one that is being destroyed.
      if (!Py_REFCNT(object)) continue;
      if (Py_TYPE(object) == info->type) return Py_NewRef(object);
      // One of a Python subclass.
      const lifetimes::State* state = lifetimes::used_state_of(object);
      if (state && state->info == info) return Py_NewRef(object);
      // Another of this module's own classes, such as the one whose first member this is, holds nothing else.
      const bool is_other = Py_TYPE(object)->tp_methods == common_methods && class_in(info);
      if (!is_other && holds(object, info)) return Py_NewRef(object);
    }
    return nullptr;
  }

 private:
  using Entry = py::detail::instance_map::value_type;
  static constexpr std::size_t kGroups = 64;

  // The entry that was added last for a group of addresses. Only that one may become a vacancy, so an instance is still
  // found before older ones at its address. Entries stay where they are when the table grows.
  struct Latest {
    // pybind11 may erase a living instance's entry unseen, so it is read only for that instance, or when vacant.
    Entry* entry;
    // The instance's, which names it.
    void** storage;

    bool is_vacant() const { return entry && !storage; }
  };

  Addresses() {
    auto* base = reinterpret_cast<PyTypeObject*>(py::detail::get_internals().instance_base);
    Py_SET_TYPE(reinterpret_cast<PyObject*>(&nobody_), base);
    nobody_.simple_layout = true;
    // The first look-up allocates, and so may run the collector. That must not happen during a search of the table.
    py::detail::all_type_info(base);
  }

  TREEBIND_NOINLINE static Addresses* make() {
    auto* made = new Addresses;
    // The collector, or another thread, may have got here meanwhile.
    return only_ ? (delete made, only_) : only_ = made;
  }

  static TREEBIND_INLINE Addresses& get() { return *(TREEBIND_LIKELY(only_) ? only_ : make()); }

  Latest& latest_at(const void* address) {
    return latest_[reinterpret_cast<std::uintptr_t>(address) / alignof(std::max_align_t) % kGroups];
  }

  TREEBIND_NOINLINE void insert(Slot slot, Latest& latest) {
    if (latest.is_vacant()) extract(latest.entry->first, &nobody_);
    latest = {};
    if (!slot.type->simple_ancestors) return py::detail::register_instance(slot.inst, slot.value_ptr(), slot.type);
    if (spare_) spare_.key() = slot.value_ptr(), spare_.mapped() = slot.inst;
    latest = {&*(spare_ ? table_.insert(std::move(spare_)) : table_.emplace(slot.value_ptr(), slot.inst)), slot.vh};
  }

  TREEBIND_NOINLINE void erase(Slot slot) {
    if (slot.type->simple_ancestors) return extract(slot.value_ptr(), slot.inst);
    py::detail::deregister_instance(slot.inst, slot.value_ptr(), slot.type);
  }

  TREEBIND_NOINLINE TREEBIND_FLATTEN void extract(const void* address, const py::detail::instance* instance) {
    for (auto at = table_.find(address); at != table_.end() && at->first == address; ++at) {
      if (at->second == instance) return void(spare_ = table_.extract(at));
    }
  }

  TREEBIND_NOINLINE static bool holds(PyObject* object, const Info* info) {
    const auto& bases = py::detail::all_type_info(Py_TYPE(object));
    return std::any_of(bases.begin(), bases.end(),
                       [&](const Info* base) { return py::detail::same_type(*base->cpptype, *info->cpptype); });
  }

  static inline Addresses* only_ = nullptr;
  py::detail::instance_map& table_ = py::detail::get_internals().registered_instances;
  Latest latest_[kGroups] = {};
  // The last node to leave the table.
  py::detail::instance_map::node_type spare_;
  py::detail::instance nobody_{};
};

}  // namespace instances
}  // namespace TREEBIND_NAMESPACE
