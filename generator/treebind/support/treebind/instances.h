// Bound classes: registering them, and making and reading their instances.
#pragma once

#include <cstring>
#include <memory>
#include <new>
#include <typeinfo>

#include "lifetimes.h"

namespace TREEBIND_NAMESPACE {

template <class T>
struct IsBound : std::false_type {};

template <class T>
inline py::detail::type_info* type_of = nullptr;

// Stands for the incomplete type T: a pointer to one of these is the C pointer itself, and is never followed.
template <class T>
struct Opaque {
  Opaque(const Opaque&) = delete;
  T* get() { return reinterpret_cast<T*>(this); }
};

template <class T>
struct IsBound<Opaque<T>> : std::true_type {};

template <class T>
Opaque<T>* opaque(const T* pointer) {
  return reinterpret_cast<Opaque<T>*>(const_cast<T*>(pointer));
}

template <class T>
T* pointer_in(Opaque<T>* handle) {
  return reinterpret_cast<T*>(handle);
}

// The base of every trampoline.
struct Overridable : py::trampoline_self_life_support {
  struct Forward {};
};

namespace instances {

// The ties are visited but never cleared: a cycle of C++ pointers has no safe order of destruction.
inline int traverse(PyObject* self, visitproc visit, void* arg) {
  if (lifetimes::Objects* patients = lifetimes::patients_of(self)) {
    for (PyObject* patient : *patients) Py_VISIT(patient);
  }
  Py_VISIT(Py_TYPE(self));
  return 0;
}

inline void deallocate(PyObject* self) {
  if (!reinterpret_cast<py::detail::instance*>(self)->has_patients) return py::detail::pybind11_object_dealloc(self);
  PyObject_GC_UnTrack(self);
  // Objects that keep each other in a long list are released without deep recursion.
  Py_TRASHCAN_BEGIN(self, deallocate);
  py::detail::pybind11_object_dealloc(self);
  Py_TRASHCAN_END;
}

inline void set_up_type(PyHeapTypeObject* heap_type) {
  heap_type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  heap_type->ht_type.tp_traverse = traverse;
  heap_type->ht_type.tp_dealloc = deallocate;
}

// The value of an instance whose class has `type` at its start, or null if finding it takes more work.
TREEBIND_INLINE void* value_at_hand(PyObject* object, const py::detail::type_info* type) {
  for (PyTypeObject* actual = Py_TYPE(object); actual != type->type; actual = actual->tp_base) {
    if (!type->simple_type || !actual->tp_base || PyTuple_GET_SIZE(actual->tp_bases) != 1) return nullptr;
  }
  auto* instance = reinterpret_cast<py::detail::instance*>(object);
  return instance->simple_layout ? instance->simple_value_holder[0] : instance->nonsimple.values_and_holders[0];
}

// The object's most derived address and type. A library built without RTTI leaves the type null.
template <class T>
const void* most_derived(const T* object, const std::type_info*& type) {
  type = nullptr;
  if (!object) return object;
#if defined(__GXX_ABI_VERSION)
  type = (*reinterpret_cast<const std::type_info* const* const*>(object))[-1];
#else
  type = &typeid(*object);
#endif
  return dynamic_cast<const void*>(object);
}

// Whether the dynamic type is bound as a subclass: a private base's pointer must keep the base's interface.
inline bool may_downcast(const std::type_info& dynamic, const py::detail::type_info* declared) {
  const py::detail::type_info* found = py::detail::get_type_info(dynamic);
  return found && declared && PyType_IsSubtype(found->type, declared->type);
}

// Deletes like `std::default_delete`, which is the only deleter that lets a `unique_ptr` take the object back.
inline void hold(py::detail::value_and_holder& slot, void* value, void (*destroy)(void*)) {
  auto* holder = new (&slot.holder<py::smart_holder>()) py::smart_holder;
  slot.set_holder_constructed();
  holder->vptr.reset(value, py::memory::guarded_delete(destroy, true));
  holder->vptr_is_using_std_default_delete = true;
  holder->is_populated = true;
}

inline void take(py::detail::value_and_holder& slot, void* value, void (*destroy)(void*)) {
  slot.value_ptr() = value;
  if (!destroy) return slot.type->init_instance(slot.inst, nullptr);
  py::detail::register_instance(slot.inst, value, slot.type);
  slot.set_instance_registered();
  hold(slot, value, destroy);
}

// Wraps a value that has just been made, so no wrapper of it can exist yet.
PYBIND11_NOINLINE PyObject* adopt(void* value, const py::detail::type_info* type, void (*destroy)(void*)) {
  py::object self = checked(type->type->tp_alloc(type->type, 0));
  auto* instance = reinterpret_cast<py::detail::instance*>(self.ptr());
  // The layout that `allocate_layout` gives one smart_holder, without its look-ups.
  const std::size_t status_at = 1 + type->holder_size_in_ptrs;
  auto** storage = static_cast<void**>(PyMem_Calloc(status_at + 1, sizeof(void*)));
  if (!storage) {
    instance->simple_layout = true;
    throw std::bad_alloc();
  }
  instance->nonsimple = {storage, reinterpret_cast<std::uint8_t*>(storage + status_at)};
  instance->owned = true;
  py::detail::value_and_holder slot(instance, type, 0, 0);
  take(slot, value, destroy);
  return self.release().ptr();
}

PYBIND11_NOINLINE PyObject* refer(const void* value, const py::detail::type_info* type, const void* derived = nullptr,
                                  const std::type_info* dynamic = nullptr) {
  if (dynamic && dynamic != type->cpptype && may_downcast(*dynamic, type)) {
    value = derived;
    type = py::detail::get_type_info(*dynamic);
  }
  return py::detail::type_caster_generic::cast_non_owning({value, type}, py::return_value_policy::reference, {}).ptr();
}

template <class T>
std::true_type shares_itself(const std::enable_shared_from_this<T>*);
std::false_type shares_itself(...);

template <class T>
void destroy(void* value) {
  delete static_cast<T*>(value);
}

// Null for a class that shares itself, which pybind11 must hold under its own type.
template <class T>
constexpr auto destroyer() -> void (*)(void*) {
  if constexpr (decltype(shares_itself(static_cast<T*>(nullptr)))::value) {
    return nullptr;
  } else {
    return destroy<T>;
  }
}

template <class T, class = void>
struct HasOwnNew : std::false_type {};
template <class T>
struct HasOwnNew<T, std::void_t<decltype(T::operator new(sizeof(T)))>> : std::true_type {};

// Storage that starts as zeros, so that a member which its constructor leaves alone holds no garbage.
template <class T>
struct ZeroedStorage {
  static constexpr bool kOveraligned = alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  void* bytes;

  ZeroedStorage() {
    if constexpr (HasOwnNew<T>::value) {
      bytes = T::operator new(sizeof(T));
    } else {
      bytes = kOveraligned ? ::operator new(sizeof(T), std::align_val_t{alignof(T)}) : ::operator new(sizeof(T));
    }
    std::memset(bytes, 0, sizeof(T));
#if defined(__GNUC__)
    // Otherwise the optimiser drops stores that precede a constructor.
    asm volatile("" : : "r"(bytes) : "memory");
#endif
  }
  ~ZeroedStorage() {
    if (bytes) py::detail::call_operator_delete(static_cast<T*>(bytes), sizeof(T), alignof(T));
  }
  T* release(T* made) {
    bytes = nullptr;
    return made;
  }
};

inline py::detail::type_info* register_traits(py::handle type, bool trivial) {
  py::detail::type_info* info = py::detail::get_type_info(reinterpret_cast<PyTypeObject*>(type.ptr()));
  if (trivial) lifetimes::trivial_types().insert(info);
  // pybind11 allocates raw storage when it reads an instance whose `__init__` never ran.
  info->operator_new = [](std::size_t) -> void* { raise(PyExc_TypeError, "this object's __init__ was not called"); };
  // C++ keeps pointers to the type, whatever Python deletes from the module.
  type.inc_ref();
  return info;
}

inline thread_local bool is_converting = false;

// Calls the class on `source`. As in C++, one implicit conversion never leads to another.
inline PyObject* convert_by_constructor(PyObject* source, PyTypeObject* type) {
  is_converting = true;
  PyObject* result = PyObject_CallOneArg(reinterpret_cast<PyObject*>(type), source);
  is_converting = false;
  if (result) {
    lifetimes::add_stand_in(source, result);
  } else if (PyErr_ExceptionMatches(PyExc_TypeError)) {
    PyErr_Clear();
  } else {
    throw py::error_already_set();
  }
  return result;
}

}  // namespace instances

// The `self` of a constructor. Trampoline is what a Python subclass gets instead of a plain T.
template <class T, class Trampoline = void>
struct New {
  py::detail::value_and_holder* slot;

  template <bool ReleaseGil = false, class... Arguments>
  void construct(Arguments&&... arguments) const {
    if constexpr (!std::is_void_v<Trampoline> && !std::is_abstract_v<Trampoline>) {
      if (Py_TYPE(slot->inst) != slot->type->type) {
        return hold(make<Trampoline, ReleaseGil>(Overridable::Forward{}, std::forward<Arguments>(arguments)...));
      }
    }
    // Only the compiler knows for certain what an implicit constructor or a base from the standard library allows.
    constexpr bool kIsDeclared = std::is_void_v<Trampoline> && sizeof...(Arguments) > 0 && !std::is_abstract_v<T>;
    if constexpr (kIsDeclared || std::is_constructible_v<T, Arguments...>) {
      instances::take(*slot, make<T, ReleaseGil>(std::forward<Arguments>(arguments)...), instances::destroyer<T>());
    } else {
      const std::string why = std::is_void_v<Trampoline> ? " cannot be constructed" : " is abstract: subclass it";
      raise(PyExc_TypeError, slot->type->type->tp_name + why);
    }
  }

  // For a handle that is made from its address.
  void refer_to(std::uintptr_t address) const {
    if (!address) raise(PyExc_ValueError, "a null handle is None");
    slot->inst->owned = false;
    instances::take(*slot, reinterpret_cast<void*>(address), nullptr);
  }

 private:
  template <class Made, bool ReleaseGil, class... Arguments>
  static Made* make(Arguments&&... arguments) {
    if constexpr (ReleaseGil) {
      return without_gil([&] { return make<Made, false>(std::forward<Arguments>(arguments)...); });
    } else {
      instances::ZeroedStorage<Made> storage;
      return storage.release(::new (storage.bytes) Made(std::forward<Arguments>(arguments)...));
    }
  }

  void hold(Trampoline* made) const {
    slot->value_ptr() = static_cast<T*>(made);
    if constexpr (std::has_virtual_destructor_v<T> && std::is_destructible_v<T>) {
      slot->type->init_instance(slot->inst, nullptr);
    } else {
      auto holder = py::smart_holder::from_shared_ptr(
          std::shared_ptr<void>(std::shared_ptr<Trampoline>(made), slot->value_ptr()));
      slot->type->init_instance(slot->inst, &holder);
    }
  }
};

template <class T, class... Options, class... Extra>
void bind_class(py::handle scope, const char* name, const Extra&... extra) {
  // Two spellings of a template instance can turn out to be one type.
  if (type_of<T>) return py::setattr(scope, name, reinterpret_cast<PyObject*>(type_of<T>->type));
  py::class_<T, Options..., py::smart_holder> type(scope, name, py::custom_type_setup(instances::set_up_type),
                                                   extra...);
  type_of<T> = instances::register_traits(type, std::is_trivially_destructible_v<T>);
}

template <class T>
py::handle class_of() {
  return reinterpret_cast<PyObject*>(type_of<T>->type);
}

// The class as pybind11's own `def` wants it.
template <class T>
py::class_<T, py::smart_holder> typed(py::handle type) {
  return py::reinterpret_borrow<py::class_<T, py::smart_holder>>(type);
}

// Lets a Source stand for a T wherever a T is read.
template <class Source, class T>
void convertible() {
  type_of<T>->implicit_conversions.push_back([](PyObject* source, PyTypeObject* type) -> PyObject* {
    if (instances::is_converting || source == Py_None) return nullptr;
    if (!py::detail::make_caster<Source>().load(source, false)) return nullptr;
    return instances::convert_by_constructor(source, type);
  });
}

// Hands Python a pointer to delete.
template <class T>
py::object owned(const T* pointer) {
  py::object result =
      checked(py::detail::type_caster_generic::cast(py::detail::cast_sources(pointer),
                                                    py::return_value_policy::take_ownership, {}, nullptr, nullptr)
                  .ptr());
  py::detail::instance* instance = lifetimes::as_instance(result.ptr());
  if (instance && !instance->owned) {
    // Python had borrowed it before: that wrapper now becomes its owner.
    py::detail::value_and_holder slot = lifetimes::value_of(instance);
    slot.holder<py::smart_holder>().~smart_holder();
    slot.set_holder_constructed(false);
    instance->owned = true;
    slot.type->init_instance(instance, nullptr);
  }
  return result;
}

template <class T>
py::object copy_of(const T& value) {
  if constexpr (py::detail::is_copy_constructible<T>::value && std::is_destructible_v<T>) {
    return checked(instances::adopt(new T(value), type_of<T>, instances::destroyer<T>()));
  } else {
    raise(PyExc_TypeError, std::string(type_of<T>->type->tp_name) + " cannot be copied");
  }
}

}  // namespace TREEBIND_NAMESPACE

template <class T>
struct pybind11::polymorphic_type_hook<
    T, std::enable_if_t<std::conjunction_v<treebind::IsBound<T>, std::is_polymorphic<T>>>> {
  static const void* get(const T* object, const std::type_info*& type) {
    const void* derived = treebind::instances::most_derived(object, type);
    if (type && !treebind::instances::may_downcast(*type, treebind::type_of<T>)) type = nullptr;
    return derived;
  }
};

template <class T, class Trampoline>
struct pybind11::detail::type_caster<treebind::New<T, Trampoline>> {
  using Self = treebind::New<T, Trampoline>;
  PYBIND11_TYPE_CASTER(Self, const_name<value_and_holder>());
  // In a constructor, the dispatcher passes the slot in place of `self`.
  bool load(handle source, bool) {
    value.slot = reinterpret_cast<value_and_holder*>(source.ptr());
    return true;
  }
};

#define TREEBIND_CLASS(...) \
  template <>               \
  struct treebind::IsBound<__VA_ARGS__> : std::true_type {}

// A member such as `vector<unique_ptr<T>>` makes a class look copyable until the copy is compiled.
#define TREEBIND_UNCOPYABLE(...) \
  template <>                    \
  struct pybind11::detail::is_copy_constructible<__VA_ARGS__> : std::false_type {}

#define TREEBIND_UNMOVABLE(...) \
  template <>                   \
  struct pybind11::detail::is_move_constructible<__VA_ARGS__> : std::false_type {}
