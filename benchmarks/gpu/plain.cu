// What a graph replay costs in plain C++. cases_graphs.py compiles and loads this.
#include <cuda_runtime.h>

#include <chrono>

namespace {

__global__ void store_one(float* out) { out[threadIdx.x] = 1; }

cudaGraphExec_t capture(cudaStream_t stream, float* out) {
  cudaGraph_t graph;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  store_one<<<1, 1024, 0, stream>>>(out);
  if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphInstantiate(&executable, graph);
  return executable;
}

}  // namespace

// The host's microseconds for each replay, or -1 after an error. `out` is the same 1024 floats in every call.
extern "C" double time_replays(cudaStream_t stream, float* out, int calls) {
  static const cudaGraphExec_t executable = capture(stream, out);
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) cudaGraphLaunch(executable, stream);
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
  return cudaGetLastError() == cudaSuccess ? elapsed.count() / calls : -1;
}
