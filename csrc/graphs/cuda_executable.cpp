#ifdef TREEBIND_CUDA_WITH_CUDA

#include "backend/cuda.h"
#include "graphs/executable.h"

namespace treebind_cuda::detail {
namespace {

using cuda::check;

/// The parameters of the node that writes one page.
class HeadNode {
 public:
  explicit HeadNode(const SeedPage& page) : argument_(const_cast<SeedPage*>(&page)) {
    parameters_.func = const_cast<void*>(seed_page_kernel());
    parameters_.gridDim = 1;
    parameters_.blockDim = SeedPage::kSlots;
    parameters_.kernelParams = &argument_;
  }
  HeadNode(const HeadNode&) = delete;
  const cudaKernelNodeParams* parameters() const { return &parameters_; }

 private:
  void* argument_;
  cudaKernelNodeParams parameters_{};
};

void add_dependency(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
#if CUDART_VERSION >= 13000
  check(cudaGraphAddDependencies(graph, &from, &to, nullptr, 1), "cudaGraphAddDependencies");
#else
  check(cudaGraphAddDependencies(graph, &from, &to, 1), "cudaGraphAddDependencies");
#endif
}

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(CapturedGraph graph, const std::vector<SeedPage>& pages) : graph_(std::move(graph)) {
    const cuda::RelaxedCapture relaxed;
    if (!pages.empty()) add_heads(pages);
    // Another library may have captured cudaMallocAsync, whose memory must be free again for the next replay.
    check(cudaGraphInstantiateWithFlags(&executable_, native_graph(), cudaGraphInstantiateFlagAutoFreeOnLaunch),
          "cudaGraphInstantiate");
  }

  ~CudaExecutable() override {
    if (is_retired()) return;
    const cuda::RelaxedCapture relaxed;
    if (cudaGraphExecDestroy(executable_) != cudaSuccess) cudaGetLastError();
  }

  void launch(StreamHandle stream, const std::vector<SeedPage>& pages) override {
    // A launch keeps the parameters that it was made with, so this cannot disturb a replay that is still queued.
    for (std::size_t index = 0; index < pages.size(); ++index) {
      check(cudaGraphExecKernelNodeSetParams(executable_, heads_[index], HeadNode(pages[index]).parameters()),
            "cudaGraphExecKernelNodeSetParams");
    }
    check(cudaGraphLaunch(executable_, cuda::native(stream)), "cudaGraphLaunch");
  }

  void write_dot(const std::string& path, bool verbose) const override {
    check(cudaGraphDebugDotPrint(native_graph(), path.c_str(), verbose ? cudaGraphDebugDotFlagsVerbose : 0),
          "cudaGraphDebugDotPrint");
  }

 private:
  cudaGraph_t native_graph() const { return static_cast<cudaGraph_t>(graph_.get()); }

  /// Puts a chain of head nodes before every root, since any branch may draw.
  void add_heads(const std::vector<SeedPage>& pages) {
    std::size_t count = 0;
    check(cudaGraphGetRootNodes(native_graph(), nullptr, &count), "cudaGraphGetRootNodes");
    std::vector<cudaGraphNode_t> roots(count);
    if (count) check(cudaGraphGetRootNodes(native_graph(), roots.data(), &count), "cudaGraphGetRootNodes");
    for (const SeedPage& page : pages) {
      cudaGraphNode_t head;
      check(cudaGraphAddKernelNode(&head, native_graph(), nullptr, 0, HeadNode(page).parameters()),
            "cudaGraphAddKernelNode");
      if (!heads_.empty()) add_dependency(native_graph(), heads_.back(), head);
      heads_.push_back(head);
    }
    for (cudaGraphNode_t root : roots) add_dependency(native_graph(), heads_.back(), root);
  }

  const CapturedGraph graph_;  // the head nodes' handles die with it
  std::vector<cudaGraphNode_t> heads_;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace

std::unique_ptr<Executable> instantiate_on_gpu(CapturedGraph graph, const std::vector<SeedPage>& pages) {
  return std::make_unique<CudaExecutable>(std::move(graph), pages);
}

}  // namespace treebind_cuda::detail

#endif
