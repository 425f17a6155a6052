// Failures of the runtime. Bad arguments are std::invalid_argument (ValueError) or std::out_of_range (IndexError).
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace treebind_cuda {

/// A failure of the driver, the runtime or the host back end.
class CudaError : public std::runtime_error {
 public:
  CudaError(const std::string& message, std::string name, int code)
      : std::runtime_error(message), name_(std::move(name)), code_(code) {}

  /// CUDA's name for the error, such as "cudaErrorInvalidDevice". The host back end uses the same names.
  const std::string& name() const { return name_; }
  /// The value of the `cudaError_t`, or of the `CUresult` if the name starts with "CUDA_ERROR".
  int code() const { return code_; }

 private:
  std::string name_;
  int code_;
};

/// An allocation did not fit, even after the cache was released. Everything stays usable.
class OutOfMemoryError : public CudaError {
 public:
  explicit OutOfMemoryError(const std::string& message) : CudaError(message, "cudaErrorMemoryAllocation", 2) {}
};

/// A call that a graph capture does not allow, or a graph used in the wrong state.
class CaptureError : public CudaError {
 public:
  explicit CaptureError(const std::string& message, std::string name = "cudaErrorStreamCaptureUnsupported",
                        int code = 900)
      : CudaError(message, std::move(name), code) {}
};

}  // namespace treebind_cuda
