// Dropout with graph-safe random numbers. NVRTC compiles it for dropout.py; nvcc needs -I and the folder that
// treebind_cuda.get_include() returns.
#include <treebind_cuda/philox.h>

// Each thread handles four elements, and so uses one block: take `state` with an increment of 4.
__global__ void dropout(float* out, const float* in, unsigned count, float drop, treebind_cuda::PhiloxState state) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const treebind_cuda::PhiloxBlock bits = treebind_cuda::Philox(state, thread).next();
  for (unsigned lane = 0; lane < 4; ++lane) {
    const unsigned index = 4 * thread + lane;
    if (index < count) out[index] = treebind_cuda::to_uniform(bits.word[lane]) > drop ? in[index] / (1 - drop) : 0;
  }
}
