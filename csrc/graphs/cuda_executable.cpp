#ifdef TREEBIND_CUDA_WITH_CUDA

#include "backend/driver_call.h"
#include "graphs/executable.h"

namespace treebind_cuda::detail {
namespace {

using cuda::check;

/// `argument` points to the node's SeedPage.
CUDA_KERNEL_NODE_PARAMS head_parameters(CUfunction kernel, void*& argument) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  parameters.func = kernel;
  parameters.gridDimX = parameters.gridDimY = parameters.gridDimZ = parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.blockDimX = SeedPage::kSlots;
  parameters.kernelParams = &argument;
  return parameters;
}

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
    // The runtime's form of the call takes a microsecond longer.
    for (std::size_t index = 0; index < pages.size(); ++index) {
      void* argument = const_cast<SeedPage*>(&pages[index]);
      const CUDA_KERNEL_NODE_PARAMS parameters = head_parameters(head_kernel_, argument);
      cuda::ensure_context();  // without one, this call crashes instead of failing
      check(TREEBIND_CUDA_DRIVER(cuGraphExecKernelNodeSetParams)(executable_, heads_[index], &parameters),
            "cuGraphExecKernelNodeSetParams");
    }
    cuda::call_in_context("cuGraphLaunch",
                          [&] { return TREEBIND_CUDA_DRIVER(cuGraphLaunch)(executable_, cuda::native(stream)); });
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
    check(cudaGetFuncBySymbol(&head_kernel_, seed_page_kernel()), "cudaGetFuncBySymbol");
    for (SeedPage page : pages) {
      void* argument = &page;
      const CUDA_KERNEL_NODE_PARAMS parameters = head_parameters(head_kernel_, argument);
      cudaGraphNode_t head;
      check(TREEBIND_CUDA_DRIVER(cuGraphAddKernelNode)(&head, native_graph(), nullptr, 0, &parameters),
            "cuGraphAddKernelNode");
      if (!heads_.empty()) add_dependency(native_graph(), heads_.back(), head);
      heads_.push_back(head);
    }
    for (cudaGraphNode_t root : roots) add_dependency(native_graph(), heads_.back(), root);
  }

  const CapturedGraph graph_;  // the head nodes' handles die with it
  std::vector<cudaGraphNode_t> heads_;
  CUfunction head_kernel_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace

std::unique_ptr<Executable> instantiate_on_gpu(CapturedGraph graph, const std::vector<SeedPage>& pages) {
  return std::make_unique<CudaExecutable>(std::move(graph), pages);
}

}  // namespace treebind_cuda::detail

#endif
