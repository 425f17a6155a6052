// A captured graph, made ready to run by one of the back ends.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "random/seed_page.h"

namespace treebind_cuda::detail {

/// Destroying one neither waits for its launches nor cancels them.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Queues one run, which starts after the previous one has ended and first writes `pages` to their slots. One
  /// thread at a time, with the graph's device current.
  virtual void launch(StreamHandle stream, const std::vector<SeedPage>& pages) = 0;
  virtual void write_dot(const std::string& path, bool verbose) const = 0;
};

std::unique_ptr<Executable> instantiate_on_host(CapturedGraph graph, const std::vector<SeedPage>& pages);
std::unique_ptr<Executable> instantiate_on_gpu(CapturedGraph graph, const std::vector<SeedPage>& pages);

}  // namespace treebind_cuda::detail
