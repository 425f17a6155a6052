// C entry points through which another library allocates from our cache.
#pragma once

#include <cstdint>

namespace treebind_cuda {

/// The addresses of functions with the signatures of PyTorch's pluggable allocator. `use_as_torch_allocator`
/// installs them.
/// @treebind dict, rename = "_AllocatorHooks"
struct AllocatorHooks {
  std::uintptr_t allocate = 0;
  std::uintptr_t free = 0;
  std::uintptr_t empty_cache = 0;
  std::uintptr_t set_memory_fraction = 0;
  std::uintptr_t record_stream = 0;
  std::uintptr_t begin_allocate_to_pool = 0;
  std::uintptr_t end_allocate_to_pool = 0;
  std::uintptr_t release_pool = 0;
};

/// The entry points. They report failure by throwing, as PyTorch expects.
/// @treebind rename = "_allocator_hooks"
AllocatorHooks allocator_hooks();

}  // namespace treebind_cuda
