// How a graph draws new numbers at each replay.
//
// A captured kernel reads its seed and offset from a slot in device memory, which belongs to one graph and one
// generator. Each replay first writes the slots, from a node ahead of all others. So graphs that share a generator
// cannot disturb each other, and no generator has to be known before the capture.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "core/capture.h"
#include "core/submission.h"
#include "random/seed_page.h"
#include "random/state.h"

namespace treebind_cuda::detail {

class ReplayRandom {
 public:
  /// Draws in `capture` find this object until `close`.
  explicit ReplayRandom(Capture& capture);
  ~ReplayRandom() { close(); }
  ReplayRandom(const ReplayRandom&) = delete;
  ReplayRandom& operator=(const ReplayRandom&) = delete;

  /// Throws CaptureError for another library's capture, whose replays could not advance a generator.
  static ReplayRandom& of(const Capture& capture);
  /// Null unless this thread's current stream is in one of our captures. Starts no device.
  static ReplayRandom* of_current_stream();

  void add(const std::shared_ptr<GeneratorState>& state);
  PhiloxState reserve(const std::shared_ptr<GeneratorState>& state, std::uint64_t increment);
  /// The position that eager execution would have now. For `restore`, it stands for this point of each replay.
  PhiloxPosition mark(const std::shared_ptr<GeneratorState>& state);
  /// Makes each replay go on from a marked point, or else from `position` itself.
  void restore(const std::shared_ptr<GeneratorState>& state, PhiloxPosition position);

  void close() noexcept;

  /// What the next replay must write. Only after `close`, and from one thread at a time.
  const std::vector<SeedPage>& pages() const { return pages_; }
  /// Takes one replay's numbers from each generator, into `pages`.
  void advance();

 private:
  /// A point in each replay: so many words after what a slot holds.
  struct Cursor {
    std::size_t slot;
    std::uint64_t used;
  };
  struct Mark {
    PhiloxPosition position;
    Cursor cursor;
  };
  struct User {
    std::shared_ptr<GeneratorState> state;
    std::size_t live_slot;  // gets the generator's position at each replay; other slots hold a restored one
    Cursor cursor;
    std::vector<Mark> marks;

    const Mark* find_mark(PhiloxPosition position) const;
  };

  User& user_of(const std::shared_ptr<GeneratorState>& state);
  std::size_t new_slot();
  PhiloxPosition& content(std::size_t slot) {
    return pages_[slot / SeedPage::kSlots].positions[slot % SeedPage::kSlots];
  }

  Capture& capture_;
  std::mutex mutex_;
  std::vector<User> users_;
  std::vector<SeedPage> pages_;
  std::size_t slots_taken_ = 0;
};

/// Reserves part of a generator's stream for `work`: now, or at each replay if it is being captured.
PhiloxState reserve_for(const Submission& work, const std::shared_ptr<GeneratorState>& state, std::uint64_t increment);

}  // namespace treebind_cuda::detail
