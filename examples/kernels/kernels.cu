#include "kernels.cuh"

namespace {

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

}  // namespace

__global__ void saxpy(int n, float a, const float* x, float* y) {
  if (const int i = thread_index(); i < n) y[i] += a * x[i];
}

__global__ void transform(int n, Affine map, float* values) {
  if (const int i = thread_index(); i < n)
    values[i] = fminf(fmaxf(map.scale * values[i] + map.shift, map.low), map.high);
}

template <class T>
__global__ void block_sums(int n, const T* values, T* sums) {
  extern __shared__ __align__(8) unsigned char memory[];
  T* partial = reinterpret_cast<T*>(memory);
  partial[threadIdx.x] = thread_index() < n ? values[thread_index()] : T{};
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

template __global__ void block_sums<float>(int, const float*, float*);
template __global__ void block_sums<long long>(int, const long long*, long long*);

cudaError_t clear(float* values, int n, cudaStream_t stream) {
  if (n <= 0) return n == 0 ? cudaSuccess : cudaErrorInvalidValue;
  transform<<<(n + 255) / 256, 256, 0, stream>>>(n, Affine{0, 0, 0, 0}, values);
  return cudaGetLastError();
}
