#include "random/replay.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/interpreter.h"

namespace treebind_cuda::detail {
namespace {

/// Slots stay out of the caching allocator: graphs that share a pool overwrite each other's freed blocks, and a
/// segment for 16 bytes would distort the statistics.
class SlotSupply {
 public:
  std::shared_ptr<PhiloxPosition> take_page(int device) {
    std::unique_lock lock(mutex_);
    std::vector<PhiloxPosition*>& spare = spare_[device];
    if (spare.empty()) {
      const DeviceGuard guard(device);
      auto* slab = static_cast<PhiloxPosition*>(active_backend().allocate(device, kSlabSlots * sizeof(PhiloxPosition)));
      if (!slab) throw OutOfMemoryError("no device memory is left for a graph's generator state: call empty_cache()");
      for (std::size_t slot = 0; slot < kSlabSlots; slot += SeedPage::kSlots) spare.push_back(slab + slot);
    }
    PhiloxPosition* page = spare.back();
    spare.pop_back();
    lock.unlock();
    return {page, [this, &spare](PhiloxPosition* returned) {
              if (is_retired()) return;
              const std::lock_guard relock(mutex_);
              spare.push_back(returned);
            }};
  }

 private:
  static constexpr std::size_t kSlabSlots = 4096;
  std::mutex mutex_;
  std::map<int, std::vector<PhiloxPosition*>> spare_;
};

struct OpenCaptures {
  std::mutex mutex;
  std::unordered_map<const Capture*, ReplayRandom*> random;
};

[[noreturn]] void refuse_foreign_capture() {
  throw CaptureError(
      "cannot draw random numbers in another library's graph capture, since every replay would repeat them: "
      "capture with treebind_cuda.graph, or draw before each replay");
}

// Never destroyed: graphs may die after static destructors have run.
SlotSupply& slot_supply = *new SlotSupply;
OpenCaptures& open_captures = *new OpenCaptures;

}  // namespace

ReplayRandom::ReplayRandom(Capture& capture) : capture_(capture) {
  const std::lock_guard lock(open_captures.mutex);
  open_captures.random[&capture] = this;
}

void ReplayRandom::close() noexcept {
  const std::lock_guard lock(open_captures.mutex);
  open_captures.random.erase(&capture_);
}

ReplayRandom& ReplayRandom::of(const Capture& capture) {
  const std::lock_guard lock(open_captures.mutex);
  const auto found = open_captures.random.find(&capture);
  if (found == open_captures.random.end()) refuse_foreign_capture();
  return *found->second;
}

ReplayRandom* ReplayRandom::of_current_stream() {
  {
    const std::lock_guard lock(open_captures.mutex);
    if (open_captures.random.empty()) return nullptr;
  }
  const Submission work(current_stream_state(current_device()));
  return work.capture() && !work.capture()->foreign ? &of(*work.capture()) : nullptr;
}

std::size_t ReplayRandom::index_of(const std::shared_ptr<GeneratorState>& state) {
  const auto found = std::find_if(users_.begin(), users_.end(), [&](const User& user) { return user.state == state; });
  if (found != users_.end()) return found - users_.begin();
  if (users_.size() == pages_.size() * SeedPage::kSlots) {
    const std::shared_ptr<PhiloxPosition> slots = slot_supply.take_page(capture_.device);
    capture_.keep(slots);
    pages_.push_back({{}, slots.get()});
  }
  users_.push_back({state, 0, {}});
  return users_.size() - 1;
}

void ReplayRandom::add(const std::shared_ptr<GeneratorState>& state) {
  const std::lock_guard lock(mutex_);
  index_of(state);
}

PhiloxState ReplayRandom::reserve(const std::shared_ptr<GeneratorState>& state, std::uint64_t increment) {
  const std::lock_guard lock(mutex_);
  const std::size_t index = index_of(state);
  const PhiloxPosition* slot = pages_[index / SeedPage::kSlots].slots + index % SeedPage::kSlots;
  const std::uint64_t start = users_[index].used;
  users_[index].used += increment;
  return {0, start, reinterpret_cast<std::uintptr_t>(slot)};
}

PhiloxPosition ReplayRandom::mark(const std::shared_ptr<GeneratorState>& state) {
  const std::lock_guard lock(mutex_);
  User& user = users_[index_of(state)];
  PhiloxPosition position = state->position();
  position.offset += user.used;
  user.marks.push_back({position, user.used});
  return position;
}

bool ReplayRandom::rewind(const std::shared_ptr<GeneratorState>& state, PhiloxPosition position) {
  const std::lock_guard lock(mutex_);
  User& user = users_[index_of(state)];
  const auto found = std::find_if(user.marks.rbegin(), user.marks.rend(), [&](const Mark& mark) {
    return mark.position.seed == position.seed && mark.position.offset == position.offset;
  });
  if (found == user.marks.rend()) return false;
  user.used = found->used;
  return true;
}

void ReplayRandom::advance() {
  for (std::size_t index = 0; index < users_.size(); ++index) {
    const User& user = users_[index];
    pages_[index / SeedPage::kSlots].positions[index % SeedPage::kSlots] = user.state->advance(user.used);
  }
}

PhiloxState reserve_for(const Submission& work, const std::shared_ptr<GeneratorState>& state, std::uint64_t increment) {
  if (work.capture()) return ReplayRandom::of(*work.capture()).reserve(state, increment);
  // The draw would run once, on our stream, and be missing from PyTorch's graph without a sign.
  if (!active_backend().is_host && torch_is_capturing()) refuse_foreign_capture();
  const PhiloxPosition start = state->advance(increment);
  return {start.seed, start.offset, 0};
}

}  // namespace treebind_cuda::detail
