// The memory of an instance: its Python object, and the storage for its value's address, holder and state. That of the
// last few to die is kept for the next ones made, whatever their class.
#pragma once

#include <cstring>

#include "state.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace TREEBIND_NAMESPACE {
namespace instances {

class Shells {
 public:
  // Whether a class's instances are all that `take` and `give_back` know of. A base or a script may have added more.
  static TREEBIND_INLINE bool suit(PyTypeObject* type) {
    return !type->tp_dictoffset && !PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT) && !type->tp_finalize;
  }

  // An instance of exactly one of this module's classes, as pybind11's `__new__` would make it, without its look-ups.
  static TREEBIND_INLINE Slot take(const Info* info, bool owned) {
    const bool is_reused = TREEBIND_LIKELY(count_ && suit(info->type));
    py::detail::instance* instance = is_reused ? kept_[--count_] : allocate(info->type);
    if (is_reused) {
      set_readable(instance, true);
      // A size that is not a constant gets the C library's `memset`, which is quicker than the compiler's.
      std::memset(instance->nonsimple.values_and_holders, 0, (info->holder_size_in_ptrs + 2) * sizeof(void*));
      instance->is_alias = false;
      PyObject_GC_Track(PyObject_Init(reinterpret_cast<PyObject*>(instance), info->type));
    }
    void** const storage = instance->nonsimple.values_and_holders;
    instance->nonsimple.status = reinterpret_cast<std::uint8_t*>(storage + kStatusAt);
    instance->simple_layout = false;
    instance->owned = owned;
    const Slot slot(instance, info, 0, 0);
    lifetimes::state_at(slot);
    return slot;
  }

  // For a dead instance that is not tracked, and has no holder, patients or weak references.
  static TREEBIND_INLINE void give_back(py::detail::instance* instance) {
    if (TREEBIND_UNLIKELY(count_ == kMostKept)) {
      PyMem_Free(instance->nonsimple.values_and_holders);
      return PyObject_GC_Del(instance);
    }
    set_readable(kept_[count_++] = instance, false);
  }

 private:
  static constexpr std::size_t kMostKept = 32;
  static constexpr std::size_t kStatusAt = kStateAt + sizeof(lifetimes::State) / sizeof(void*);

  TREEBIND_NOINLINE static py::detail::instance* allocate(PyTypeObject* type) {
    auto* instance = reinterpret_cast<py::detail::instance*>(type->tp_alloc(type, 0));
    if (!instance) throw_python_error();
    instance->nonsimple.values_and_holders = static_cast<void**>(PyMem_Calloc(kStatusAt + 1, sizeof(void*)));
    if (instance->nonsimple.values_and_holders) return instance;
    instance->simple_layout = true;
    Py_DECREF(instance);
    throw std::bad_alloc();
  }

  // AddressSanitizer must still see the use of an instance that has died.
  static void set_readable([[maybe_unused]] py::detail::instance* instance, [[maybe_unused]] bool is_readable) {
#if defined(__SANITIZE_ADDRESS__)
    const auto mark = is_readable ? __asan_unpoison_memory_region : __asan_poison_memory_region;
    if (is_readable) mark(instance, sizeof *instance);
    mark(instance->nonsimple.values_and_holders, (kStatusAt + 1) * sizeof(void*));
    mark(instance, sizeof *instance);
#endif
  }

  static inline py::detail::instance* kept_[kMostKept];
  static inline std::size_t count_ = 0;
};

}  // namespace instances
}  // namespace TREEBIND_NAMESPACE
