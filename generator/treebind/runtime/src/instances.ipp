// Instances of bound classes, in pybind11's own layout with a `smart_holder`, so that its casters work on them too.
#include <cstddef>

#include "addresses.h"
#include "downcasts.h"
#include "remains.h"
#include "shared_memory.h"
#include "family.h"
#include "shells.h"
#include "state.h"
#include "treebind/classes.h"
#include "treebind/smart_pointers.h"
#include "treebind/threads.h"

namespace TREEBIND_NAMESPACE {
namespace instances {
namespace {

static_assert(offsetof(Layout, values) == offsetof(py::detail::instance, nonsimple.values_and_holders));
static_assert(sizeof(py::smart_holder) > py::detail::instance_simple_holder_in_ptrs() * sizeof(void*),
              "`value_at_hand` counts on the holder never fitting the simple layout");

TREEBIND_INLINE py::smart_holder& empty_holder(Slot& slot) {
  if (TREEBIND_UNLIKELY(slot.holder_constructed())) slot.holder<py::smart_holder>().~smart_holder();
  auto* holder = new (&slot.holder<py::smart_holder>()) py::smart_holder;
  slot.set_holder_constructed();
  holder->is_populated = true;
  return *holder;
}

// Deletes like `std::default_delete`, which is the only deleter that lets a `unique_ptr` take the object back.
// Flattening spares the deleter its half-dozen moves on the way into the control block.
TREEBIND_FLATTEN void hold_alone(Slot& slot, void* value, void (*destroy)(void*)) {
  py::smart_holder& holder = empty_holder(slot);
  holder.vptr = std::shared_ptr<void>(value, py::memory::guarded_delete(destroy, true));
  holder.vptr_is_using_std_default_delete = true;
}

// A pointer that shares with nothing needs no control block.
TREEBIND_FLATTEN TREEBIND_INLINE void hold_borrowed(Slot& slot) {
  py::smart_holder& holder = empty_holder(slot);
  holder.vptr = std::shared_ptr<void>(std::shared_ptr<void>(), slot.value_ptr());
  holder.vptr_is_using_noop_deleter = true;
}

void hold_shared(Slot& slot, const std::shared_ptr<const void>& owner) {
  py::smart_holder& holder = empty_holder(slot);
  holder.vptr = std::shared_ptr<void>(owner, slot.value_ptr());
  holder.vptr_is_external_shared_ptr = true;
}

// Gives the value a holder. `base` is the same object as another class, which deletes it if its own cannot.
TREEBIND_NOINLINE void hold(Slot& slot, const Class& type, const Class* base = nullptr, void* as_base = nullptr) {
  void* value = slot.value_ptr();
  if (const std::shared_ptr<void> owner = type.share ? type.share(value, nullptr) : nullptr) {
    slot.inst->owned = true;
    return hold_shared(slot, owner);
  }
  if (!slot.inst->owned) return hold_borrowed(slot);
  std::shared_ptr<void>& held = slot.holder<py::smart_holder>().vptr;
  if (type.destroy) {
    hold_alone(slot, value, type.destroy);
  } else if (base && base->destroy) {
    hold_alone(slot, as_base, base->destroy);
    held = std::shared_ptr<void>(held, value);
  } else {
    slot.inst->owned = false;
    hold(slot, type);
    raise(PyExc_ValueError, std::string("Python cannot own a ") + type.type->tp_name + ": it cannot be deleted");
  }
  // A trampoline shares itself only through a pointer that keeps its Python object alive: see `share_value`.
  if (type.share && !slot.inst->is_alias) type.share(value, held);
}

// `hold`, for a value that has just been made.
TREEBIND_INLINE void hold_new(Slot& slot, const Class& type) {
  if (TREEBIND_LIKELY(type.remains && type.remains->can_hold(slot.value_ptr()))) return type.remains->hold(empty_holder(slot));
  hold(slot, type);
}

// An instance that has its value and no holder yet.
TREEBIND_INLINE Slot allocate(const Info* info, const void* value, bool owned) {
  Slot slot = Shells::take(info, owned);
  slot.value_ptr() = const_cast<void*>(value);
  Addresses::add(slot);
  return slot;
}

Object owner_of(const Slot& slot) { return Object::steal(reinterpret_cast<PyObject*>(slot.inst)); }

const Info* bound_subclass(const std::type_info& dynamic, const Class& declared) {
  if (!declared.info) return nullptr;
  const Info* found = py::detail::get_type_info(dynamic);
  if (found && PyType_IsSubtype(found->type, info_of(declared)->type)) return found;
  return family::find_subclass(dynamic, info_of(declared));
}

// An object as its most derived bound class.
struct Resolved {
  const void* value;
  const Info* info;

  Resolved(const void* pointer, const Class& declared) : value(pointer), info(info_of(declared)) {
    if (!declared.most_derived) return;
    const std::type_info* dynamic;
    const void* whole = declared.most_derived(pointer, dynamic);
    if (!dynamic || dynamic == declared.cpp) return;
    if (const Info* found = bound_subclass(*dynamic, declared)) {
      value = whole;
      info = found;
    } else {
      downcasts::to_nearest_bound(value, info, whole, *dynamic);
    }
  }

  // For a class that something else registered.
  PyObject* cast(py::return_value_policy policy, const void* holder = nullptr) const {
    return py::detail::type_caster_generic::cast({value, info}, policy, {}, nullptr, nullptr, holder).ptr();
  }
};

Slot slot_in(PyObject* wrapper, const Info* info) {
  auto* instance = reinterpret_cast<py::detail::instance*>(wrapper);
  const Slot found = instance->get_value_and_holder(info, false);
  return found.inst ? found : slot_of(instance);
}

// pybind11's casters of smart pointers need a class to name, and take the real one as an argument.
struct Anything {};

}  // namespace

void initialise(py::detail::instance* instance, const void* holder) {
  for (Slot& slot : py::detail::values_and_holders(instance)) {
    const Class* type = class_in(slot.type);
    if (!type || !slot.value_ptr() || slot.holder_constructed()) continue;
    if (!slot.instance_registered()) Addresses::add(slot);
    instance->is_alias = Py_TYPE(instance) != type->type && type->life_support && type->life_support(slot.value_ptr());
    if (!holder) return hold(slot, *type);
    new (&slot.holder<py::smart_holder>())
        py::smart_holder(std::move(*static_cast<py::smart_holder*>(const_cast<void*>(holder))));
    return slot.set_holder_constructed();
  }
}

void abandon(py::detail::instance* instance) {
  for (Slot& slot : py::detail::values_and_holders(instance)) {
    if (!slot.value_ptr() || slot.type->holder_enum_v != py::detail::holder_enum_t::smart_holder) continue;
    if (slot.instance_registered()) Addresses::remove(slot);
    slot.set_instance_registered(false);
    slot.value_ptr() = nullptr;
    py::smart_holder& holder = slot.holder<py::smart_holder>();
    if (auto* deleter = slot.type->get_memory_guarded_delete(holder.vptr)) {
      deleter->armed_flag = false;
    } else if (holder.vptr.use_count()) {
      // Another's deleter cannot be disarmed, so it is kept from ever running.
      new std::shared_ptr<void>(holder.vptr);
    }
    holder.release_disowned();
  }
}

void restore(Slot slot, void* value) {
  slot.value_ptr() = value;
  slot.holder<py::smart_holder>().vptr = std::shared_ptr<void>(std::shared_ptr<void>(), value);
  Addresses::add(slot);
}

bool lend_to_trampoline(Slot slot) {
  const Class& type = *class_in(slot.type);
  py::smart_holder& holder = slot.holder<py::smart_holder>();
  if (holder.is_disowned) return true;
  void* support = slot.inst->is_alias && holder.vptr_is_using_std_default_delete ? type.life_support(slot.value_ptr()) : nullptr;
  if (!support) return false;
  holder.disown(slot.type->get_memory_guarded_delete);
  static_cast<py::trampoline_self_life_support*>(support)->activate_life_support(slot);
  return true;
}

void* find_value(PyObject* source, const Class& type, bool is_const, Frame& frame) {
  const Info* info = info_of(type);
  if (lifetimes::State* state = lifetimes::state_of(source)) {
    if (!state->address() && PyType_IsSubtype(Py_TYPE(source), info->type)) {
      if (state->is_unsettled) lifetimes::find_again(*state);
      if (!state->address() && state->slot().holder_constructed()) lifetimes::raise_ended(source);
    }
    if (state->is_constant && !is_const) return nullptr;
  }
  // A subclass in a single line of inheritance has the value at the same place.
  for (PyTypeObject* actual = Py_TYPE(source); info->simple_type && actual->tp_base; actual = actual->tp_base) {
    if (actual == type.type) {
      const auto* instance = reinterpret_cast<py::detail::instance*>(source);
      void* value = instance->simple_layout ? nullptr : instance->nonsimple.values_and_holders[0];
      if (value) return value;
    }
    if (PyTuple_GET_SIZE(actual->tp_bases) != 1) break;
  }
  if (source == Py_None) return nullptr;
  frame.expect_temporaries();
  py::detail::type_caster_generic caster(info);
  return caster.load(source, frame.convert && is_const) ? caster.value : nullptr;
}

PyObject* adopt(void* value, const Class& type) {
  if (!type.type) return Resolved(value, type).cast(py::return_value_policy::take_ownership);
  Slot slot = allocate(info_of(type), value, true);
  Object self = owner_of(slot);
  hold_new(slot, type);
  return self.release();
}

PyObject* refer(const void* value, const Class& type) {
  if (!value) Py_RETURN_NONE;
  const Resolved actual(value, type);
  if (PyObject* wrapper = Addresses::find(actual.value, actual.info)) return wrapper;
  const Class* own_type = class_in(actual.info);
  if (!own_type) return actual.cast(py::return_value_policy::reference);
  Slot slot = allocate(actual.info, actual.value, false);
  Object self = owner_of(slot);
  own_type->share ? hold(slot, *own_type) : hold_borrowed(slot);
  return self.release();
}

PyObject* hand_over(const void* value, const Class& type) {
  if (!value) Py_RETURN_NONE;
  const Resolved actual(value, type);
  const Class* own_type = class_in(actual.info);
  if (!own_type) return actual.cast(py::return_value_policy::take_ownership);
  Object self = checked(refer(value, type));
  Slot slot = slot_in(self, actual.info);
  py::smart_holder& holder = slot.holder<py::smart_holder>();
  if (holder.is_disowned) {
    // A Python subclass's object comes back from the `unique_ptr` that it was given to.
    holder.reclaim_disowned(slot.type->get_memory_guarded_delete);
    void* support = own_type->life_support(slot.value_ptr());
    static_cast<py::trampoline_self_life_support*>(support)->deactivate_life_support();
  } else if (!slot.inst->owned) {
    slot.inst->owned = true;
    hold(slot, *own_type, &type, const_cast<void*>(value));
    lifetimes::set_free(self);
  }
  return self.release();
}

PyObject* wrap_shared(std::shared_ptr<const void> value, const Class& type) {
  if (!value) Py_RETURN_NONE;
  const Resolved actual(value.get(), type);
  if (actual.info->holder_enum_v == py::detail::holder_enum_t::std_shared_ptr) {
    // As pybind11 itself does, this counts on all `shared_ptr`s being laid out alike.
    const std::shared_ptr<const void> holder(value, actual.value);
    return actual.cast(py::return_value_policy::take_ownership, &holder);
  }
  if (actual.info->holder_enum_v != py::detail::holder_enum_t::smart_holder) {
    raise(PyExc_TypeError, std::string(actual.info->type->tp_name) + " must be bound with py::smart_holder");
  }
  Object self = checked(refer(value.get(), type));
  if (Slot slot = slot_in(self, actual.info); !slot.inst->owned) {
    slot.inst->owned = true;
    hold_shared(slot, value);
    lifetimes::set_free(self);
  }
  return self.release();
}

PyObject* find_instance(PyObject* source, const Class& type, bool is_const, Frame& frame) {
  if (source == Py_None) return frame.convert ? source : nullptr;
  frame.expect_temporaries();
  if (Frame exact{false}; find_value(source, type, is_const, exact)) return source;
  for (std::size_t i = 0; frame.convert && i < info_of(type)->implicit_conversions.size(); ++i) {
    const Object made = Object::steal(info_of(type)->implicit_conversions[i](source, info_of(type)->type));
    if (made) return keep_for_call(made), made.ptr();
  }
  return nullptr;
}

std::shared_ptr<void> share_value(PyObject* instance, const Class& type) {
  py::detail::make_caster<std::shared_ptr<Anything>> caster;
  caster.typeinfo = info_of(type);
  caster.cpptype = type.cpp;
  if (instance == Py_None) return nullptr;
  if (Frame frame{false}; !find_value(instance, type, true, frame) || !caster.load(instance, false)) {
    raise_unsuitable(instance);
  }
  std::shared_ptr<void> value = static_cast<std::shared_ptr<Anything>&>(caster);
  auto* wrapper = reinterpret_cast<py::detail::instance*>(instance);
  if (const Slot slot = slot_of(wrapper); wrapper->is_alias && class_in(slot.type) && class_in(slot.type)->share) {
    class_in(slot.type)->share(slot.value_ptr(), value);
  }
  // This pointer has a count of its own, which keeps the Python object. While that lives, no `weak_ptr` may expire.
  if (lifetimes::State* state = wrapper->is_alias ? lifetimes::state_of(instance) : nullptr) {
    if (std::get_deleter<py::detail::smart_holder_type_caster_support::shared_ptr_trampoline_self_life_support>(value)) {
      if (!state->more().held) state->extras->held = value;
    }
  }
  return value;
}

void* release_value(PyObject* instance, const Class& type) {
  views::require_unshared(instance, true, "giving this object away");
  if (instance == Py_None) return nullptr;
  Frame frame{false};
  void* value = find_value(instance, type, true, frame);
  if (lifetimes::State* state = lifetimes::state_of(instance)) lifetimes::stop_sharing(*state);
  // The holder belongs to the instance's own class, whatever base is asked for.
  Slot slot = slot_in(instance, info_of(type));
  if (!PyType_IsSubtype(Py_TYPE(instance), info_of(type)->type) ||
      slot.type->holder_enum_v != py::detail::holder_enum_t::smart_holder) {
    raise(PyExc_RuntimeError, "an object of another module cannot be given to a unique_ptr");
  }
  py::detail::smart_holder_type_caster_support::load_helper<Anything> helper;
  helper.loaded_v_h = slot;
  helper.load_as_unique_ptr<std::default_delete<Anything>>(slot.type, slot.value_ptr()).release();
  lifetimes::note_given_away(instance);
  return value;
}

void raise_uncopyable(const Class& type) {
  raise(PyExc_TypeError, std::string(info_of(type)->type->tp_name) + " cannot be copied");
}

const Class& look_up(Class& type, const std::type_info& cpp) {
  if (!type.info) type.info = py::detail::get_type_info(cpp);
  if (!type.info) raise(PyExc_TypeError, "Python has no class for " + py::detail::clean_type_id(cpp.name()));
  type.cpp = &cpp;
  return type;
}

bool may_downcast(const std::type_info& dynamic, const Class& declared) { return bound_subclass(dynamic, declared); }

}  // namespace instances

namespace classes {

static instances::Slot& slot_at(Place* place) { return *reinterpret_cast<instances::Slot*>(place); }

bool is_of_python_subclass(Place* place) { return Py_TYPE(slot_at(place).inst) != slot_at(place).type->type; }

void settle(Place* place, void* value, bool is_trampoline, void (*destroy)(void*)) {
  if (threads::are_underway()) threads::finish_turn();
  instances::Slot& slot = slot_at(place);
  slot.value_ptr() = value;
  if (TREEBIND_UNLIKELY(is_trampoline)) slot.inst->is_alias = true;
  instances::Addresses::add(slot);
  const Class& type = *instances::class_in(slot.type);
  if (TREEBIND_LIKELY(!destroy && slot.inst->owned)) return instances::hold_new(slot, type);
  if (!destroy) return instances::hold(slot, type);
  instances::hold_alone(slot, value, destroy);
  slot.holder<py::smart_holder>().vptr_is_using_std_default_delete = false;
}

void settle_borrowed(Place* place, std::uintptr_t address) {
  if (!address) raise(PyExc_ValueError, "a null handle is None");
  slot_at(place).inst->owned = false;
  settle(place, reinterpret_cast<void*>(address));
}

void assign_field(Place* place, const char* name, Handle value) {
  const instances::Slot& slot = slot_at(place);
  // The class's own descriptor, whatever a subclass has under that name.
  const Object field = Handle(reinterpret_cast<PyObject*>(slot.type->type)).attr(name);
  const descrsetfunc set = Py_TYPE(field.ptr())->tp_descr_set;
  if (!set) raise(PyExc_TypeError, std::string(name) + " is no longer a field");
  if (set(field, reinterpret_cast<PyObject*>(slot.inst), value) < 0) throw_python_error();
}

void raise_unconstructible(Place* place, bool is_abstract) {
  const std::string why = is_abstract ? " is abstract: subclass it" : " cannot be constructed";
  raise(PyExc_TypeError, slot_at(place).type->type->tp_name + why);
}

// What pybind11 does for an instance of exactly this class with no ties, without its look-ups.
static TREEBIND_INLINE bool deallocate_simple(PyObject* self, const Class& type) {
  auto* instance = reinterpret_cast<py::detail::instance*>(self);
  if (TREEBIND_UNLIKELY(Py_TYPE(self) != type.type || instance->has_patients || instance->weakrefs)) return false;
  if (TREEBIND_UNLIKELY(instance->simple_layout || !instances::Shells::suit(type.type))) return false;
  instances::Slot slot(instance, instances::info_of(type), 0, 0);
  if (TREEBIND_UNLIKELY(!slot.value_ptr() || !slot.holder_constructed() || !slot.instance_registered())) return false;
  auto& state = *reinterpret_cast<lifetimes::State*>(slot.vh + instances::kStateAt);
  lifetimes::State* const parent = state.parent.lender;
  const bool ends_parent = parent && (Py_REFCNT(parent->self) == 1 || instance->owned);
  if (TREEBIND_UNLIKELY(state.extras || state.route || ends_parent)) return false;
  if (parent) lifetimes::remove(state.parent), Py_DECREF(parent->self);
  instances::Addresses::remove(slot);
  auto& holder = slot.holder<py::smart_holder>();
  if (instance->owned && type.remains) type.remains->keep(holder, type);
  // Any other destructor may call Python, and needs a pending exception put aside.
  !instance->owned || (type.is_trivial && !holder.vptr_is_external_shared_ptr) ? holder.~smart_holder() : slot.type->dealloc(slot);
  instances::Shells::give_back(instance);
  Py_DECREF(type.type);
  return true;
}

static TREEBIND_NOINLINE void deallocate_slowly(PyObject* self, const Class& type) {
  // Objects that keep each other in a long list are released without deep recursion.
  Py_TRASHCAN_BEGIN(self, type.deallocate);
  std::vector<Object> kept;
  if (lifetimes::State* state = lifetimes::used_state_of(self)) {
    lifetimes::forget(*state, kept);
    delete std::exchange(state->extras, nullptr);
  }
  py::detail::pybind11_object_dealloc(self);
  kept.clear();
  Py_TRASHCAN_END;
}

TREEBIND_FLATTEN void deallocate_as(PyObject* self, const Class& type) {
  PyObject_GC_UnTrack(self);
  if (!deallocate_simple(self, type)) deallocate_slowly(self, type);
}

}  // namespace classes
}  // namespace TREEBIND_NAMESPACE
