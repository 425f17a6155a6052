#include <algorithm>
#include <fstream>

#include "backend/host.h"
#include "graphs/executable.h"

namespace treebind_cuda::detail {
namespace {

class HostExecutable final : public Executable {
 public:
  HostExecutable(CapturedGraph graph, bool seeded)
      : recording_(std::static_pointer_cast<host::Recording>(graph)), seeded_(seeded) {}

  ~HostExecutable() override {
    if (!is_retired()) backend_.destroy_event(finished_);
  }

  void launch(StreamHandle stream, const std::vector<SeedPage>& pages) override {
    backend_.wait_event(stream, finished_);
    host::enqueue(
        stream,
        [recording = recording_, pages] {
          for (const SeedPage& page : pages) std::copy_n(page.positions, SeedPage::kSlots, page.slots);
          for (const host::Node& node : recording->nodes) node.task();
        },
        "graph");
    backend_.record_event(finished_, stream);
  }

  void write_dot(const std::string& path, bool verbose) const override {
    std::ofstream out(path);
    out << "digraph replay {\n";
    if (seeded_) out << "  seeds [label=\"write_seed_page\"];\n";
    for (std::size_t index = 0; index < recording_->nodes.size(); ++index) {
      const host::Node& node = recording_->nodes[index];
      out << "  node" << index << " [label=\"" << node.label;
      if (verbose) out << "\\nhost task " << index + 1 << " of " << recording_->nodes.size();
      out << "\"];\n";
      for (std::size_t earlier : node.dependencies) out << "  node" << earlier << " -> node" << index << ";\n";
      if (seeded_ && node.dependencies.empty()) out << "  seeds -> node" << index << ";\n";
    }
    if (!(out << "}\n" << std::flush)) throw std::runtime_error("could not write all of " + path);
  }

 private:
  Backend& backend_ = active_backend();
  const std::shared_ptr<const host::Recording> recording_;
  const bool seeded_;
  const EventHandle finished_ = backend_.create_event(false);
};

}  // namespace

std::unique_ptr<Executable> instantiate_on_host(CapturedGraph graph, const std::vector<SeedPage>& pages) {
  return std::make_unique<HostExecutable>(std::move(graph), !pages.empty());
}

}  // namespace treebind_cuda::detail
