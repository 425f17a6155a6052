// The driver's launch functions are quicker than the runtime's, but do not bind a context to a new thread.
#pragma once

#include "backend/cuda.h"

namespace treebind_cuda::detail::cuda {

/// Checks the result of `call`, which is tried once more if the thread had no context.
template <class Call>
void call_in_context(const char* what, const Call& call) {
  CUresult result = call();
  if (result == CUDA_ERROR_INVALID_CONTEXT) {
    check(cudaSetDevice(current_device()), "cudaSetDevice");
    result = call();
  }
  check(result, what);
}

}  // namespace treebind_cuda::detail::cuda
