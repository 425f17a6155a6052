// `stress STEPS`: eight threads use the core at once and check every byte. `stress overrun`: writes past an array.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "treebind_cuda/device.h"
#include "treebind_cuda/graph.h"
#include "treebind_cuda/history.h"
#include "treebind_cuda/memory.h"

namespace tc = treebind_cuda;

namespace {

constexpr int kThreads = 8;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::abort();
}

/// An array that holds `value` in every byte once `ready` has passed.
struct Marked {
  tc::Array array;
  int value;
  tc::Event ready;
};

std::mutex shared_mutex;
std::vector<Marked> shared_arrays;
std::atomic<int> handlers_added{0}, handlers_run{0};

void verify(const tc::Array& array, int value) {
  const tc::HostCopy copy = array.numpy();
  const auto* bytes = static_cast<const unsigned char*>(copy.data);
  require(std::all_of(bytes, bytes + array.nbytes(), [&](int byte) { return byte == value; }), "contents survive");
}

class Worker {
 public:
  explicit Worker(int seed) : random_(seed) {}

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      if (below(40) == 0) stream_ = tc::Stream();
      const tc::StreamGuard guard(stream_);
      const auto action = kActions[below(std::size(kActions))];
      (this->*action)();
    }
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  Marked make() {
    Marked made{tc::alloc(below(12) ? 1 + below(20000) : (1 << 20) + below(1 << 20)), below(256), tc::Event()};
    made.array.fill(made.value);
    made.ready.record();
    return made;
  }

  /// Frees, on this thread and with work still queued, an array that another thread made.
  void trade() {
    Marked item = make();
    {
      const std::lock_guard lock(shared_mutex);
      if (shared_arrays.size() < 32) return shared_arrays.push_back(item);
      std::swap(item, shared_arrays[below(shared_arrays.size())]);
    }
    stream_.wait_event(item.ready);
    stream_.sleep(1e-4);
    const tc::Array copy = tc::alloc(item.array.nbytes());
    copy.copy_from(item.array);
    item.array.close();
    verify(copy, item.value);
  }

  void batch() {
    const Marked item = make();
    const tc::Array pinned = tc::empty(item.array.shape(), tc::DType::uint8, std::nullopt, true);
    stream_.fill(item.array, 9);
    stream_.copy(item.array, pinned, std::nullopt, 0, 0, tc::SyncType::COMMIT_ADAPTIVE);
    verify(pinned, 9);
  }

  void handle_completion() {
    ++handlers_added;
    stream_.add_completed_handler([item = make()] {
      verify(item.array, item.value);
      ++handlers_run;
    });
  }

  void use_pool() {
    const tc::MemPool pool;
    pool.push();
    const Marked item = make();
    pool.pop();
    verify(item.array, item.value);
  }

  void use_raw_memory() {
    const std::uintptr_t address = tc::caching_allocator_alloc(1 + below(5000));
    tc::caching_allocator_record_stream(address, tc::default_stream());
    tc::caching_allocator_delete(address);
  }

  void replay_graph() {
    Marked input = make();
    const tc::Array output = tc::alloc(input.array.nbytes());
    tc::Graph graph;
    graph.capture_begin();
    const tc::Array temporary = tc::alloc(output.nbytes());
    temporary.copy_from(input.array);
    output.copy_from(temporary);
    graph.capture_end();
    input.array.close();
    graph.replay();
    verify(output, input.value);
  }

  void administer() {
    below(4) ? tc::reset_peak_memory_stats() : tc::empty_cache();
    auto stats = tc::memory_stats();
    require(stats["allocated_bytes.all.current"] <= stats["active_bytes.all.current"], "allocated <= active");
    require(stats["active_bytes.all.current"] <= stats["reserved_bytes.all.current"], "active <= reserved");
    tc::memory_snapshot();
  }

  static constexpr void (Worker::* kActions[])() = {
      &Worker::trade,    &Worker::trade,          &Worker::trade,        &Worker::batch,     &Worker::handle_completion,
      &Worker::use_pool, &Worker::use_raw_memory, &Worker::replay_graph, &Worker::administer};

  std::mt19937 random_;
  tc::Stream stream_;
};

void overrun() {
  const tc::Array array = tc::alloc(1000);
  tc::ArrayView longer(array);
  longer.storage = nullptr;
  longer.shape = {1001};
  tc::from_dlpack(longer).fill(1);
  tc::synchronize();
}

void stress(int steps) {
  tc::record_memory_history(true, 100);
  std::vector<std::thread> threads;
  for (int seed = 0; seed < kThreads; ++seed) threads.emplace_back([=] { Worker(seed).run(steps); });
  for (std::thread& thread : threads) thread.join();
  shared_arrays.clear();
  tc::synchronize();
  require(handlers_run == handlers_added, "every handler ran");
  tc::empty_cache();
  tc::empty_host_cache();
  require(tc::memory_reserved() == 0, "all device memory is released");
  require(tc::host_memory_stats()["reserved_bytes.all.current"] == 0, "all pinned memory is released");
}

}  // namespace

int main(int count, char** arguments) {
  require(count == 2, "usage: stress STEPS | overrun");
  arguments[1] == std::string("overrun") ? overrun() : stress(std::atoi(arguments[1]));
  std::puts("finished");
}
