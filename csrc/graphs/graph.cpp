// The life of a graph: empty, capturing, ready, and empty again.
#include "treebind_cuda/graph.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>

#include "graphs/recording.h"

namespace treebind_cuda {
namespace detail {

/// The mutex guards only the fields. Whatever may run Python code, such as dropping a recording, happens outside it.
class GraphState {
 public:
  enum class Phase { empty, changing, capturing, ready };

  /// Throws unless the graph is in the `wanted` phase. The mutex must be held.
  void expect(Phase wanted, const char* call) const {
    if (phase == wanted) return;
    static const char* const reasons[] = {
        "the graph has no capture: use `with graph(...)` or capture_begin first",
        "another thread is beginning or ending the graph's capture",
        "the graph's capture is unfinished: call capture_end or reset first",
        "the graph already holds a finished capture: call reset, or use a new Graph",
    };
    throw CaptureError(std::string(call) + ": " + reasons[static_cast<int>(phase)], "cudaErrorIllegalState", 401);
  }

  std::shared_ptr<GraphRecording> recording_in(Phase wanted, const char* call) {
    const std::lock_guard lock(mutex);
    expect(wanted, call);
    return recording;
  }

  void settle(Phase next, std::shared_ptr<GraphRecording> kept) {
    const std::lock_guard lock(mutex);
    phase = next;
    recording.swap(kept);
  }

  std::mutex mutex;
  Phase phase = Phase::empty;
  std::shared_ptr<GraphRecording> recording;  // set while capturing and when ready
  std::atomic<bool> debug{false};
  // Given before the capture.
  std::vector<std::shared_ptr<GeneratorState>> early_generators;
  std::vector<std::shared_ptr<void>> early_owners;
};

}  // namespace detail

namespace {

using detail::GraphRecording;
using Phase = detail::GraphState::Phase;

/// A pool's blocks belong to streams, so captures can share its memory only if they share a stream too.
class SideStreams {
 public:
  std::shared_ptr<const Stream> borrow(int device) {
    std::unique_lock lock(mutex_);
    auto& idle = idle_[device];
    const Stream* stream = idle.empty() ? nullptr : idle.back();
    if (stream) idle.pop_back();
    lock.unlock();
    return {stream ? stream : new Stream(0, device), [this, &idle](const Stream* returned) {
              const std::lock_guard relock(mutex_);
              idle.push_back(returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::map<int, std::vector<const Stream*>> idle_;
};

SideStreams& side_streams = *new SideStreams;  // never destroyed: that would call CUDA at exit

}  // namespace

Graph::Graph() : state_(std::make_shared<detail::GraphState>()) {}

void Graph::capture_begin(const std::optional<MemPool>& pool, CaptureMode capture_error_mode) {
  {
    const std::lock_guard lock(state_->mutex);
    state_->expect(Phase::empty, "capture_begin");
    state_->phase = Phase::changing;
  }
  try {
    auto recording = std::make_shared<GraphRecording>(
        current_stream(), static_cast<detail::CaptureKind>(capture_error_mode), pool ? *pool : graph_pool_handle());
    for (const auto& generator : state_->early_generators) recording->random().add(generator);
    for (const auto& owner : state_->early_owners) recording->capture().keep(owner);
    state_->early_generators.clear();
    state_->early_owners.clear();
    state_->settle(Phase::capturing, std::move(recording));
  } catch (...) {
    state_->settle(Phase::empty, nullptr);
    throw;
  }
}

void Graph::capture_end() {
  std::shared_ptr<GraphRecording> recording;
  {
    const std::lock_guard lock(state_->mutex);
    state_->expect(Phase::capturing, "capture_end");
    state_->recording->check_thread("capture_end");
    state_->phase = Phase::changing;
    recording.swap(state_->recording);
  }
  try {
    recording->finish();
  } catch (...) {
    state_->settle(Phase::empty, nullptr);
    throw;
  }
  state_->settle(Phase::ready, std::move(recording));
}

void Graph::replay() { state_->recording_in(Phase::ready, "replay")->replay(); }

void Graph::execute(const Stream& stream, SyncType sync) {
  const auto recording = state_->recording_in(Phase::ready, "execute");
  if (const int device = recording->capture().device; stream.device() != device) {
    throw std::invalid_argument("the graph is on device " + std::to_string(device) + ", but the stream is on device " +
                                std::to_string(stream.device()));
  }
  if (sync == SyncType::COMMIT_AND_WAIT) detail::check_may_wait("Graph.execute", &stream.state());
  {
    const StreamGuard guard(stream);
    recording->replay();
  }
  if (sync == SyncType::COMMIT_AND_WAIT) stream.synchronize();
}

void Graph::reset() {
  std::shared_ptr<GraphRecording> recording;
  std::vector<std::shared_ptr<void>> owners;
  const std::lock_guard lock(state_->mutex);
  if (state_->phase == Phase::changing) state_->expect(Phase::ready, "reset");
  if (state_->recording) state_->recording->check_thread("reset");
  recording.swap(state_->recording);
  owners.swap(state_->early_owners);
  state_->early_generators.clear();
  state_->phase = Phase::empty;
}

MemPool Graph::pool() const {
  const std::lock_guard lock(state_->mutex);
  if (!state_->recording) state_->expect(Phase::ready, "pool");
  return state_->recording->capture().pool;
}

void Graph::register_generator_state(const Generator& generator) {
  const std::lock_guard lock(state_->mutex);
  if (state_->phase == Phase::empty) return state_->early_generators.push_back(generator.state());
  state_->expect(Phase::capturing, "register_generator_state");
  state_->recording->random().add(generator.state());
}

void Graph::keep(const Array& obj) { keep(Owner{ArrayView(obj).owner}); }

void Graph::keep(Owner obj) {
  const std::lock_guard lock(state_->mutex);
  if (state_->recording) return state_->recording->capture().keep(obj.object);
  state_->expect(Phase::empty, "keep");
  state_->early_owners.push_back(obj.object);
}

void Graph::enable_debug_mode() { state_->debug = true; }

void Graph::debug_dump(const std::filesystem::path& path) const {
  const auto recording = state_->recording_in(Phase::ready, "debug_dump");
  if (!std::ofstream(path)) throw std::invalid_argument("cannot write " + path.string() + ": " + std::strerror(errno));
  recording->executable().write_dot(path.string(), state_->debug);
}

struct GraphCapture::Scope {
  explicit Scope(const std::optional<Stream>& chosen)
      : side(chosen ? nullptr : side_streams.borrow(current_device())), guard(chosen ? *chosen : *side) {}

  const std::shared_ptr<const Stream> side;
  const StreamGuard guard;
};

GraphCapture::GraphCapture(Graph& graph, std::optional<MemPool> pool, std::optional<Stream> stream,
                           CaptureMode capture_error_mode)
    : graph_(graph), pool_(std::move(pool)), stream_(std::move(stream)), mode_(capture_error_mode) {}

GraphCapture::~GraphCapture() {
  if (!scope_) return;
  try {
    end(true);
  } catch (const std::exception&) {  // only another thread's capture cannot be abandoned
  }
}

void GraphCapture::begin() {
  if (is_current_stream_capturing()) {
    throw CaptureError("the current stream is being captured, and captures do not nest", "cudaErrorIllegalState", 401);
  }
  auto scope = std::make_shared<Scope>(stream_);
  graph_.capture_begin(pool_, mode_);
  scope_ = std::move(scope);
}

void GraphCapture::end(bool failed) {
  if (!scope_) throw CaptureError("the capture has not begun", "cudaErrorIllegalState", 401);
  const auto scope = std::move(scope_);
  failed ? graph_.reset() : graph_.capture_end();
}

MemPool graph_pool_handle() { return detail::make_graph_pool(); }

}  // namespace treebind_cuda
