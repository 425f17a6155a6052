// CUDA's types in an ordinary header. Nothing here needs a GPU.
#pragma once

#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include <cstdint>

inline cudaError_t runtime_status(int code, int* doubled) {
  *doubled = 2 * code + 7;
  return static_cast<cudaError_t>(code);
}
inline CUresult driver_status(int code) { return static_cast<CUresult>(code); }

inline cudaStream_t same_stream(cudaStream_t stream = nullptr) { return stream; }
inline CUstream driver_stream(CUstream stream = CU_STREAM_PER_THREAD) { return stream; }

inline cudaError_t make_event(std::uintptr_t address, cudaEvent_t* event) {
  *event = reinterpret_cast<cudaEvent_t>(address);
  return cudaSuccess;
}
inline std::uintptr_t event_address(cudaEvent_t event) { return reinterpret_cast<std::uintptr_t>(event); }
inline cudaGraph_t make_graph(std::uintptr_t address) { return reinterpret_cast<cudaGraph_t>(address); }

struct Plan {
  dim3 grid;
  cudaStream_t stream;
  cudaEvent_t done;
};

inline dim3 same_shape(dim3 shape = dim3(4, 5)) { return shape; }
inline float4 reversed(float4 v) { return {v.w, v.z, v.y, v.x}; }
inline int lane_sum(const uchar3& v) { return v.x + v.y + v.z; }
inline __half2 swapped(__half2 pair) { return {pair.y, pair.x}; }
inline __half same_half(__half value) { return value; }

__host__ __device__ inline int twice(int x) { return 2 * x; }
__device__ int on_device(int x);
