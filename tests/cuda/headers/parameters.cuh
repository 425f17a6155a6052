// Every kind of kernel parameter. As nvcc allows, it includes nothing for dim3 and float4.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <string>

namespace lab {

enum class Mode : std::uint8_t { kAdd, kMultiply };

struct Particle {
  float x, y, mass;
};

struct Window {
  /// @treebind address
  const float* data;
  int offset;
};

__constant__ float kBias;
constexpr int kBlock = 32;

__device__ inline int index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__host__ __device__ inline int clamped(int x, int limit) { return min(x, limit); }

// It must reach the same copy of kBias as the kernel does.
inline cudaError_t set_bias(float bias) { return cudaMemcpyToSymbol(kBias, &bias, sizeof bias); }

__global__ void __launch_bounds__(kBlock) apply(float* __restrict__ x, Mode mode, float by = 2, bool biased = false) {
  x[index()] = (mode == Mode::kAdd ? x[index()] + by : x[index()] * by) + (biased ? kBias : 0);
}

// A host function with a launch in it.
/// @treebind address = ["x"]
inline void double_all(float* x, int n) { apply<<<1, n>>>(x, Mode::kMultiply); }

static __global__ void fill(float* x, float value) { x[index()] = value; }
static __global__ void fill(double* x, double value) { x[index()] = -value; }

/// @treebind instantiate = {iota_i32 = "<int, 1>", iota_by_3 = "<std::int64_t, 3>"}
template <class T, int Step>
__global__ void iota(T* x) {
  x[index()] = index() * Step;
}

template <class T>
__global__ void unnamed_instance(T* x) {}

extern "C" __global__ void shift(float4* points, float4 by, dim3 shape) {
  float4& point = points[index()];
  point = {point.x + by.x, point.y + by.y, point.z + by.z, point.w + shape.y};
}

__global__ void halve(const __half* in, __half* out, __half by) { out[index()] = in[index()] * by; }
__global__ void weigh(const Particle* particles, float* masses) { masses[index()] = particles[index()].mass; }
__global__ void slide(const __grid_constant__ Window window, float* out) { *out = window.data[window.offset]; }
__global__ void trace(const float matrix[4], float* out, const float* extra = nullptr) {
  *out = matrix[0] + matrix[3] + (extra ? *extra : 0);
}

/// @treebind array = {from = "n", to = "n"}
__global__ void copy(const char* from, char* to, int n) {
  if (index() < n) to[index()] = from[index()];
}

__global__ void clashes(int* grid, int block, int launch) { grid[block] = launch; }

__global__ void reverse_in_shared(float* x, int n) {
  extern __shared__ float staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[n - 1 - i];
}

struct Named {
  std::string name;
};
__global__ void takes_a_string(Named named);
__global__ void takes_a_reference(const Particle& particle);

#ifdef __CUDACC__
[[deprecated("it does nothing")]] __global__ void only_for_nvcc() {}
#endif

}  // namespace lab
