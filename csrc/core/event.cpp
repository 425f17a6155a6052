#include <atomic>
#include <mutex>

#include "core/capture.h"
#include "core/stream_state.h"
#include "core/submission.h"

namespace treebind_cuda {

using detail::active_backend;

struct detail::EventState {
  explicit EventState(bool timing) : timing(timing) {}
  ~EventState() {
    if (handle && !is_retired()) active_backend().destroy_event(handle);
  }

  /// The native event, made on first use. The device must be current.
  EventHandle bind(int stream_device) {
    if (!handle.load(std::memory_order_acquire)) {
      const std::lock_guard lock(creation);
      if (!handle) {
        device = stream_device;
        handle = active_backend().create_event(timing);
      }
    }
    if (device != stream_device) {
      throw std::invalid_argument("an event of device " + std::to_string(device) +
                                  " cannot be recorded on a stream of device " + std::to_string(stream_device));
    }
    return handle;
  }

  /// Asking CUDA about a captured event would invalidate the capture.
  void check_not_captured() const {
    if (capture_id != 0) {
      throw CaptureError("an event recorded in a capture only orders streams: it cannot be queried, awaited or timed",
                         "cudaErrorCapturedEvent", 907);
    }
  }

  const bool timing;
  std::mutex creation;
  int device = 0;  // set before `handle`
  std::atomic<EventHandle> handle{nullptr};
  std::atomic<std::uint64_t> capture_id{0};  // of the last record
};

namespace {

detail::StreamState& given_or_current(const std::optional<Stream>& stream) {
  return stream ? stream->state() : detail::current_stream_state(current_device());
}

}  // namespace

Event::Event(bool enable_timing) : state_(std::make_shared<detail::EventState>(enable_timing)) {}

void Event::record(const std::optional<Stream>& stream) const {
  detail::Backend& backend = active_backend();
  detail::StreamState& target = given_or_current(stream);
  target.commit();
  const DeviceGuard guard(target.device);
  backend.record_event(state_->bind(target.device), target.handle);
  // Asking would slow every record. It serves only to spare our captures; in another library's, CUDA judges.
  state_->capture_id.store(detail::any_capture_underway() ? target.capture_status().id : 0, std::memory_order_relaxed);
}

void Event::wait(const std::optional<Stream>& stream) const {
  detail::Backend& backend = active_backend();
  detail::StreamState& waiter = given_or_current(stream);
  if (!state_->handle) return;
  waiter.commit();
  const std::uint64_t capture_id = state_->capture_id;
  if (capture_id != 0 || detail::any_capture_underway()) {
    detail::check_may_depend(waiter, {capture_id != 0, false, capture_id});
  }
  const DeviceGuard guard(waiter.device);
  backend.wait_event(waiter.handle, state_->handle);
}

bool Event::query() const {
  state_->check_not_captured();
  return !state_->handle || active_backend().query_event(state_->handle);
}

void Event::synchronize() const {
  state_->check_not_captured();
  detail::check_may_wait("Event.synchronize()");
  if (state_->handle) active_backend().synchronize_event(state_->handle);
}

double Event::elapsed_time(const Event& end) const {
  if (!state_->timing || !end.state_->timing) throw std::invalid_argument("both events need enable_timing=True");
  if (!device() || !end.device()) throw std::invalid_argument("both events must have been recorded");
  if (device() != end.device()) throw std::invalid_argument("both events must be on the same device");
  if (!query() || !end.query()) {
    throw CudaError("both events must have finished: synchronize first (cudaErrorNotReady)", "cudaErrorNotReady", 600);
  }
  return active_backend().elapsed_milliseconds(state_->handle, end.state_->handle);
}

std::optional<int> Event::device() const {
  if (!state_->handle) return std::nullopt;
  return state_->device;
}

std::uintptr_t Event::handle() const { return reinterpret_cast<std::uintptr_t>(state_->handle.load()); }

}  // namespace treebind_cuda
