// What the last value of a small class with no destructor leaves for the next one: its storage, and its holder's
// control block. A block knows the address that it deletes, so it waits disarmed for a value at that same address.
#pragma once

#include <cstring>

#include "internal.h"

namespace TREEBIND_NAMESPACE {
namespace instances {

class Remains {
 public:
  // Takes the value from a dying holder, if nothing else can know of it. The holder gets the older block to release.
  TREEBIND_INLINE void keep(py::smart_holder& holder, const Class& type) {
    if (type.spare_storage || !holder.vptr_is_using_std_default_delete || !is_only_pointer(holder.vptr)) return;
    auto* deleter = std::get_deleter<py::memory::guarded_delete>(holder.vptr);
    if (TREEBIND_UNLIKELY(!deleter || !deleter->armed_flag || deleter->del_ptr != type.destroy)) return;
    (deleter_ = deleter)->armed_flag = false;
    block_.swap(holder.vptr);
#if defined(__SANITIZE_ADDRESS__)
    // The sanitizer must still see the use of a value that has died.
    type.destroy(block_.get());
#else
    type.spare_storage = block_.get();
#endif
  }

  TREEBIND_INLINE bool can_hold(const void* value) const { return block_.get() == value; }

  // `empty` owns that value from now on.
  TREEBIND_INLINE void hold(py::smart_holder& empty) {
    deleter_->armed_flag = true;
    block_.swap(empty.vptr);
    empty.vptr_is_using_std_default_delete = true;
  }

 private:
  // A `weak_ptr` must expire with its object, but the standard gives no count of those. libstdc++'s ABI fixes where it
  // is, and counts one more while the object lives. With another library nothing is kept.
  static TREEBIND_INLINE bool is_only_pointer([[maybe_unused]] const std::shared_ptr<void>& pointer) {
#if defined(__GLIBCXX__) && defined(__GTHREADS) && ATOMIC_INT_LOCK_FREE == 2
    struct Block {
      void* virtuals;
      _Atomic_word strong, weak;
    };
    const Block* parts[2];
    static_assert(sizeof parts == sizeof pointer && sizeof(Block) == sizeof(std::_Sp_counted_base<>));
    std::memcpy(parts, static_cast<const void*>(&pointer), sizeof parts);
    if (!parts[1]) return false;
    // Another thread may be turning a pointer of one kind into the other, so both counts are read at once.
    static_assert(2 * sizeof(_Atomic_word) == sizeof(std::uint64_t));
    using Counts __attribute__((may_alias)) = std::uint64_t;
    return sizeof(void*) == sizeof(Counts) &&
           __atomic_load_n(reinterpret_cast<const Counts*>(&parts[1]->strong), __ATOMIC_ACQUIRE) == 0x1'0000'0001;
#else
    return false;
#endif
  }

  std::shared_ptr<void> block_;
  py::memory::guarded_delete* deleter_ = nullptr;
};

}  // namespace instances
}  // namespace TREEBIND_NAMESPACE
