// The host back end's counterpart of a kernel launch, and of a captured graph.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "backend/backend.h"

namespace treebind_cuda::detail::host {

/// Runs on the stream's thread. It must not throw, call the core, or own anything whose destructor does (arrays,
/// pools, streams, Python objects): the allocator may be waiting for that thread.
using Task = std::function<void()>;

struct Node {
  Task task;
  const char* label;
  std::vector<std::size_t> dependencies;  // earlier nodes
};

/// What `Backend::end_capture` returns. Running the nodes in order is a valid replay.
struct Recording {
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<void>> attachments;
};

/// Queues `task`, or records it if the stream is capturing. `label` must be a string literal.
void enqueue(StreamHandle stream, Task task, const char* label);

std::unique_ptr<Backend> make_backend();

}  // namespace treebind_cuda::detail::host
