// The part of a generator that graphs share.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "treebind_cuda/philox.h"

namespace treebind_cuda::detail {

struct GeneratorState {
  /// Returns the present position, and moves on by `increment`.
  PhiloxPosition advance(std::uint64_t increment) {
    const std::lock_guard lock(mutex_);
    const PhiloxPosition start = position_;
    position_.offset += increment;
    return start;
  }

  PhiloxPosition position() { return advance(0); }

  /// Returns the previous position.
  PhiloxPosition move_to(PhiloxPosition position) {
    const std::lock_guard lock(mutex_);
    return std::exchange(position_, position);
  }

  void move_to_offset(std::uint64_t offset) {
    const std::lock_guard lock(mutex_);
    position_.offset = offset;
  }

  std::atomic<std::uint32_t> grid_threads{132 * 2048};

 private:
  std::mutex mutex_;
  PhiloxPosition position_{};
};

}  // namespace treebind_cuda::detail
