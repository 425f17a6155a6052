#include "random/replay.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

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

std::size_t ReplayRandom::new_slot() {
  if (slots_taken_ == pages_.size() * SeedPage::kSlots) {
    const std::shared_ptr<PhiloxPosition> slots = slot_supply.take_page(capture_.device);
    capture_.keep(slots);
    pages_.push_back({{}, slots.get()});
  }
  return slots_taken_++;
}

ReplayRandom::User& ReplayRandom::user_of(const std::shared_ptr<GeneratorState>& state) {
  const auto found = std::find_if(users_.begin(), users_.end(), [&](const User& user) { return user.state == state; });
  if (found != users_.end()) return *found;
  const std::size_t slot = new_slot();
  return users_.emplace_back(User{state, slot, {slot, 0}, {}});
}

const ReplayRandom::Mark* ReplayRandom::User::find_mark(PhiloxPosition position) const {
  const auto found = std::find_if(marks.rbegin(), marks.rend(), [&](const Mark& mark) {
    return mark.position.seed == position.seed && mark.position.offset == position.offset;
  });
  return found == marks.rend() ? nullptr : &*found;
}

void ReplayRandom::add(const std::shared_ptr<GeneratorState>& state) {
  const std::lock_guard lock(mutex_);
  user_of(state);
}

PhiloxState ReplayRandom::reserve(const std::shared_ptr<GeneratorState>& state, std::uint64_t increment) {
  const std::lock_guard lock(mutex_);
  auto& [slot, used] = user_of(state).cursor;
  const PhiloxPosition* address = pages_[slot / SeedPage::kSlots].slots + slot % SeedPage::kSlots;
  return {0, std::exchange(used, used + increment), reinterpret_cast<std::uintptr_t>(address)};
}

PhiloxPosition ReplayRandom::mark(const std::shared_ptr<GeneratorState>& state) {
  const std::lock_guard lock(mutex_);
  User& user = user_of(state);
  PhiloxPosition position = user.cursor.slot == user.live_slot ? state->position() : content(user.cursor.slot);
  position.offset += user.cursor.used;
  user.marks.push_back({position, user.cursor});
  return position;
}

void ReplayRandom::restore(const std::shared_ptr<GeneratorState>& state, PhiloxPosition position) {
  const std::lock_guard lock(mutex_);
  User& user = user_of(state);
  if (const Mark* own = user.find_mark(position)) {
    user.cursor = own->cursor;
    return;
  }
  if (std::any_of(users_.begin(), users_.end(), [&](const User& other) { return other.find_mark(position); })) {
    throw CaptureError("a state saved in a capture cannot move to another generator: use graphsafe_set_state");
  }
  user.cursor = {new_slot(), 0};
  content(user.cursor.slot) = position;
}

void ReplayRandom::advance() {
  for (const User& user : users_) {
    const auto [slot, used] = user.cursor;
    content(user.live_slot) = slot == user.live_slot
                                  ? user.state->advance(used)
                                  : user.state->move_to({content(slot).seed, content(slot).offset + used});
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
