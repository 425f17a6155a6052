// Registering bound classes, and constructing them from Python.
#pragma once

#include <cstring>
#include <memory>
#include <new>

#include "arguments.h"
#include "instances.h"
#include "threads.h"

namespace TREEBIND_NAMESPACE {

// The base of every trampoline. It keeps the Python object alive while a `unique_ptr` owns the C++ one.
class Overridable {
 public:
  struct Forward {};

  Overridable();
  Overridable(const Overridable&) : Overridable() {}
  Overridable& operator=(const Overridable&) = delete;
  ~Overridable();

  void* treebind_life_support() { return life_support_; }

 private:
  // Room for pybind11's `trampoline_self_life_support`.
  void* life_support_[4];
};

enum ClassOption : unsigned {
  // Other pybind11 modules see the class too.
  kShared = 1,
  // Some base does not lie at the object's start.
  kOffsetBase = 2,
  kFinal = 4,
  kDestroyedWithoutGil = 8,
};

namespace classes {

struct Base {
  const std::type_info* type;
  void* (*upcast)(void* derived);
  bool is_virtual;
  // Null if the base is not polymorphic.
  void* (*downcast)(void* base);
};

// Makes the Python class that `type` describes, and fills in the rest of it.
void define(Class& type, Handle scope, const char* name, unsigned options, const char* doc,
            std::initializer_list<Base> bases);

// The place for a value in an instance that is being constructed: pybind11's `value_and_holder`.
struct Place;

bool is_of_python_subclass(Place* place);
// With `destroy`, the value is deleted by that rather than as its class, and no `unique_ptr` can take it.
void settle(Place* place, void* value, bool is_trampoline = false, void (*destroy)(void*) = nullptr);
void settle_borrowed(Place* place, std::uintptr_t address);
// Sets a field of the new object, as Python would.
void assign_field(Place* place, const char* name, Handle value);
[[noreturn]] void raise_unconstructible(Place* place, bool is_abstract);

using Conversion = PyObject* (*)(PyObject* source, PyTypeObject* type);
void add_conversion(const Class& type, Conversion conversion);

// Calls the class on `source` if that `fits`. As in C++, one implicit conversion never leads to another.
PyObject* convert_by_constructor(PyObject* source, PyTypeObject* type, bool (*fits)(PyObject*));

template <class T>
bool fits(PyObject* source) {
  Frame frame{false};
  return Loader<T>().load(source, frame);
}

template <class T, class = void>
inline constexpr bool kIsDeletable = false;
template <class T>
inline constexpr bool kIsDeletable<T, decltype(delete std::declval<T*>())> = true;

template <class T, class = void>
inline constexpr bool kHasUnsizedDelete = false;
template <class T>
inline constexpr bool kHasUnsizedDelete<T, decltype(T::operator delete(std::declval<void*>()))> = true;

template <class T, class = void>
inline constexpr bool kHasSizedDelete = false;
template <class T>
inline constexpr bool kHasSizedDelete<T, decltype(T::operator delete(std::declval<void*>(), sizeof(T)))> = true;

// Storage that starts as zeros, so that a member which its constructor leaves alone holds no garbage.
template <class T>
struct ZeroedStorage {
  static constexpr bool kOveraligned = alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  void* bytes;

  // With `type`, it may be what a dead value left.
  explicit ZeroedStorage([[maybe_unused]] const Class* type) {
    if constexpr (instances::HasOwnNew<T>::value) {
      bytes = T::operator new(sizeof(T));
    } else if constexpr (instances::kIsSmallAndPlain<T>) {
      bytes = type ? ::operator new(sizeof(T), *type) : ::operator new(sizeof(T));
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
    if (!bytes) return;
    if constexpr (kHasUnsizedDelete<T>) {
      T::operator delete(bytes);
    } else if constexpr (kHasSizedDelete<T>) {
      T::operator delete(bytes, sizeof(T));
    } else {
      kOveraligned ? ::operator delete(bytes, std::align_val_t{alignof(T)}) : ::operator delete(bytes);
    }
  }
};

#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdelete-non-virtual-dtor"
#endif
template <class T, class Made = T>
void destroy(void* value) {
  delete static_cast<Made*>(static_cast<T*>(value));
}
#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

void deallocate_as(PyObject* self, const Class& type);

template <class T>
void deallocate(PyObject* self) {
  deallocate_as(self, class_of<T>);
}

template <class T>
void* life_support(void* value) {
  auto* trampoline = dynamic_cast<Overridable*>(static_cast<T*>(value));
  return trampoline ? trampoline->treebind_life_support() : nullptr;
}

template <class Shared>
Shared* shared_as(const std::enable_shared_from_this<Shared>*);

// The class that a T shares itself as, or void.
template <class T, class = void>
struct SharedAs : Identity<void> {};
template <class T>
struct SharedAs<T, std::void_t<decltype(shared_as(std::declval<T*>()))>>
    : std::remove_pointer<decltype(shared_as(std::declval<T*>()))> {};

// Does what constructing a `shared_ptr<T>` does, for an owner that was made without knowing T.
template <class T, class Shared>
std::shared_ptr<void> share(void* value, const std::shared_ptr<void>& owner) {
  using Self = std::enable_shared_from_this<Shared>;
  static_assert(std::is_standard_layout_v<Self> && sizeof(Self) == sizeof(std::weak_ptr<Shared>));
  auto& weak = *reinterpret_cast<std::weak_ptr<Shared>*>(static_cast<Self*>(static_cast<T*>(value)));
  if (owner && weak.expired()) weak = std::shared_ptr<Shared>(owner, static_cast<T*>(value));
  const std::shared_ptr<Shared> found = weak.lock();
  return found ? std::shared_ptr<void>(found, value) : nullptr;
}

template <class T, class Parent>
void* upcast(void* derived) {
  // A C struct inherits by starting with the same fields.
  if constexpr (std::is_base_of_v<Parent, T>) derived = static_cast<Parent*>(static_cast<T*>(derived));
  return derived;
}

template <class T, class Parent>
void* downcast(void* base) {
  return dynamic_cast<T*>(static_cast<Parent*>(base));
}

template <class T, class Parent>
constexpr auto downcast_if_polymorphic() -> void* (*)(void*) {
  if constexpr (std::is_polymorphic_v<Parent>) return downcast<T, Parent>;
  return nullptr;
}

template <class T, class Parent, class = void>
inline constexpr bool kIsVirtualBase = true;
template <class T, class Parent>
inline constexpr bool kIsVirtualBase<T, Parent, std::void_t<decltype(static_cast<T*>(std::declval<Parent*>()))>> =
    false;

}  // namespace classes

// The `self` of a constructor. Trampoline is what a Python subclass gets instead of a plain T.
template <class T, class Trampoline = void>
struct New {
  classes::Place* place;

  template <bool ReleaseGil = false, class... Arguments>
  void construct(Arguments&&... arguments) const {
    if constexpr (!std::is_void_v<Trampoline> && !std::is_abstract_v<Trampoline>) {
      if (classes::is_of_python_subclass(place)) {
        T* made = make<Trampoline, ReleaseGil>(Overridable::Forward{}, static_cast<Arguments&&>(arguments)...);
        if constexpr (std::has_virtual_destructor_v<T> && classes::kIsDeletable<T>) {
          return classes::settle(place, made, true);
        } else {
          return classes::settle(place, made, true, classes::destroy<T, Trampoline>);
        }
      }
    }
    // Only the compiler knows for certain what an implicit constructor or a base from the standard library allows.
    constexpr bool kIsDeclared = std::is_void_v<Trampoline> && sizeof...(Arguments) > 0 && !std::is_abstract_v<T>;
    if constexpr (kIsDeclared || std::is_constructible_v<T, Arguments...>) {
      classes::settle(place, make<T, ReleaseGil>(static_cast<Arguments&&>(arguments)...));
    } else {
      classes::raise_unconstructible(place, !std::is_void_v<Trampoline>);
    }
  }

  void assign(const char* field, Handle value) const {
    if (value.ptr() != Py_Ellipsis) classes::assign_field(place, field, value);
  }

  // For a handle that is made from its address.
  void refer_to(std::uintptr_t address) const { classes::settle_borrowed(place, address); }

 private:
  template <class Made, bool ReleaseGil, bool HoldsGil = true, class... Arguments>
  static Made* make(Arguments&&... arguments) {
    if constexpr (ReleaseGil) {
      ReleasedGil released;
      return make<Made, false, false>(static_cast<Arguments&&>(arguments)...);
    } else {
      classes::ZeroedStorage<Made> storage(
          HoldsGil && std::is_same_v<Made, T> && !threads::are_underway() ? &class_of<T> : nullptr);
      Made* made = ::new (storage.bytes) Made(static_cast<Arguments&&>(arguments)...);
      storage.bytes = nullptr;
      return made;
    }
  }
};

// In a constructor, either dispatcher passes the place instead of `self`.
template <class T, class Trampoline>
struct Caster<New<T, Trampoline>> {
  PyObject* place;

  TREEBIND_INLINE bool load(PyObject* source, Frame&) { return place = source, true; }
  TREEBIND_INLINE New<T, Trampoline> get() { return {reinterpret_cast<classes::Place*>(place)}; }
};

template <class T, class Trampoline = void, class... Bases>
void bind_class(Handle scope, const char* name, unsigned options = 0, const char* doc = nullptr) {
  Class& type = class_of<T>;
  type.cpp = &typeid(T);
  type.size = sizeof(T);
  type.is_trivial = std::is_trivially_destructible_v<T>;
  type.is_reusable = instances::kIsSmallAndPlain<T> && classes::kIsDeletable<T> && !classes::kHasUnsizedDelete<T> &&
                     !classes::kHasSizedDelete<T>;
  type.deallocate = classes::deallocate<T>;
  if constexpr (classes::kIsDeletable<T>) type.destroy = classes::destroy<T>;
  if constexpr (std::is_polymorphic_v<T>) type.most_derived = instances::most_derived<T>;
  if constexpr (!std::is_void_v<Trampoline>) {
    type.trampoline = &typeid(Trampoline);
    type.life_support = classes::life_support<T>;
  }
  using Shared = typename classes::SharedAs<T>::type;
  if constexpr (!std::is_void_v<Shared> && std::is_convertible_v<T*, Shared*>) type.share = classes::share<T, Shared>;
  classes::define(type, scope, name, options, doc,
                  {classes::Base{&typeid(Bases), classes::upcast<T, Bases>, classes::kIsVirtualBase<T, Bases>,
                                 classes::downcast_if_polymorphic<T, Bases>()}...});
}

// Lets a Source stand for a T wherever a T is read.
template <class Source, class T>
void convertible() {
  classes::add_conversion(class_of<T>, [](PyObject* source, PyTypeObject* type) {
    return classes::convert_by_constructor(source, type, classes::fits<Source>);
  });
}

// The same for a class from another header, which has no constructor in Python. It may be a view of the text.
template <class T, bool kTakesView>
void convertible_from_text() {
  classes::add_conversion(class_of<T>, [](PyObject* source, PyTypeObject*) -> PyObject* {
    Text text;
    if (!text.load(source, false)) return nullptr;
    Object made = checked(instances::adopt_result<T>([&]() -> T {
      if constexpr (kTakesView) {
        return std::string_view(text.data, text.size);
      } else {
        return text.c_str();
      }
    }));
    lifetimes::add_owner(made, source);
    lifetimes::add_stand_in(source, made);
    return made.release();
  });
}

}  // namespace TREEBIND_NAMESPACE
