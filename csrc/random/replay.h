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
  /// The position that eager execution would have now. `rewind` accepts it.
  PhiloxPosition mark(const std::shared_ptr<GeneratorState>& state);
  /// False unless `mark` returned `position`.
  bool rewind(const std::shared_ptr<GeneratorState>& state, PhiloxPosition position);

  void close() noexcept;

  /// What the next replay must write. Only after `close`, and from one thread at a time.
  const std::vector<SeedPage>& pages() const { return pages_; }
  /// Takes one replay's numbers from each generator, into `pages`.
  void advance();

 private:
  struct Mark {
    PhiloxPosition position;
    std::uint64_t used;
  };
  struct User {
    std::shared_ptr<GeneratorState> state;
    std::uint64_t used = 0;  // by one replay
    std::vector<Mark> marks;
  };

  std::size_t index_of(const std::shared_ptr<GeneratorState>& state);

  Capture& capture_;
  std::mutex mutex_;
  std::vector<User> users_;
  std::vector<SeedPage> pages_;
};

/// Reserves part of a generator's stream for `work`: now, or at each replay if it is being captured.
PhiloxState reserve_for(const Submission& work, const std::shared_ptr<GeneratorState>& state, std::uint64_t increment);

}  // namespace treebind_cuda::detail
