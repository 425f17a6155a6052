// What one head node of a graph writes: the positions of a few generators.
#pragma once

#include "treebind_cuda/philox.h"

namespace treebind_cuda::detail {

struct SeedPage {
  static constexpr unsigned kSlots = 8;
  PhiloxPosition positions[kSlots];
  PhiloxPosition* slots;  ///< In device memory.
};

/// The kernel that copies `positions` to `slots`. It takes one SeedPage, and one block of kSlots threads.
const void* seed_page_kernel();

}  // namespace treebind_cuda::detail
