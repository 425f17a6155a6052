// Turns CUDA source into machine code with NVRTC, which is loaded on first use. Needs no GPU.
#pragma once

#include <string>
#include <vector>

namespace treebind_cuda::detail {

struct CompileRequest {
  std::string source;
  std::string name;
  std::vector<std::string> options;
  int architecture;  ///< 90 for sm_90.
};

struct CompiledKernel {
  std::string image;      ///< A cubin, or PTX for a card that is newer than NVRTC.
  std::string symbol;     ///< The kernel's name in the image.
  std::string signature;  ///< For `read_signature`.
};

/// Throws std::invalid_argument, with the log, if the source or an option is wrong.
CompiledKernel compile(const CompileRequest& request);

/// Such as "13.0". Throws CudaError, with the remedy, if NVRTC is missing.
std::string compiler_version();

}  // namespace treebind_cuda::detail
