// The argument through which a kernel gets its random numbers. It includes nothing, so that NVRTC can read it.
#pragma once

namespace treebind_cuda {

/// A reserved stretch of a generator's stream, from Generator.philox_state. Pass it by value to one kernel launch.
/// Its layout is fixed: three 64-bit words.
struct PhiloxState {
  /// The key. Unused in a capture.
  unsigned long long seed = 0;
  /// Where the stretch starts. In a capture, it counts from where each replay starts.
  unsigned long long offset = 0;
  /// In a capture, the device address of two words that each replay sets: its seed and its offset. Otherwise 0.
  unsigned long long replay_address = 0;
};

}  // namespace treebind_cuda
