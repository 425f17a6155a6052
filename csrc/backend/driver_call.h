// The driver's functions are quicker than the runtime's, but do not bind a context to a new thread.
#pragma once

#include "backend/cuda.h"

namespace treebind_cuda::detail::cuda {

inline void bind_context() { check(cudaSetDevice(current_device()), "cudaSetDevice"); }

inline void ensure_context() {
  CUcontext context = nullptr;
  check(TREEBIND_CUDA_DRIVER(cuCtxGetCurrent)(&context), "cuCtxGetCurrent");
  if (!context) bind_context();
}

/// Gives a thread without a context one, on its first call. compute-sanitizer crashes where the driver would only
/// return an error.
inline void prepare_thread() {
  thread_local bool prepared = false;
  if (prepared) return;
  ensure_context();
  prepared = true;
}

/// Checks the result of `call`, which is tried once more if another library has taken the thread's context away.
template <class Call>
void call_in_context(const char* what, const Call& call) {
  prepare_thread();
  CUresult result = call();
  if (result == CUDA_ERROR_INVALID_CONTEXT) {
    bind_context();
    result = call();
  }
  check(result, what);
}

}  // namespace treebind_cuda::detail::cuda
