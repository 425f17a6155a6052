// Kernels of your own: compiled at run time by NVRTC, or ahead of time against the installed headers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "treebind_cuda/array.h"
#include "treebind_cuda/philox_state.h"

namespace treebind_cuda {

namespace detail {
struct LoadedKernel;
}

/// The folder to give a compiler so that it finds <treebind_cuda/philox.h>.
std::string get_include();

/// An array or None for a pointer, a number, a PhiloxState, or the bytes of a struct.
using KernelArgument = std::optional<std::variant<ArrayView, PhiloxState, std::int64_t, std::uint64_t, double>>;

/// A `__global__` function, compiled for the current device. Needs the CUDA back end and NVRTC.
class Kernel {
 public:
  /// Compiles `name`, which may be an instantiation such as "scale<float>", or finds it in the cache. `source` may
  /// include <treebind_cuda/philox.h>. A compilation error is a ValueError that holds the compiler's log.
  /// @treebind release_gil
  Kernel(const std::string& source, const std::string& name, const std::vector<std::string>& options = {});

  /// Launches on the current stream, after checking each argument against the kernel's own parameter.
  /// @treebind keyword_only = "grid"
  void launch(const std::vector<KernelArgument>& args, const Shape& grid, const Shape& block,
              std::int64_t shared_mem = 0) const;

  /// The name, as it was given.
  /// @treebind property
  const std::string& name() const { return name_; }
  /// What each parameter takes, such as "const float32*" or "int32".
  /// @treebind property
  std::vector<std::string> parameters() const;
  /// Whether the compiler was spared, by the cache in memory or on disk.
  /// @treebind property
  bool from_cache() const { return from_cache_; }

 private:
  std::string name_;
  int device_ = 0;
  bool from_cache_ = false;
  std::shared_ptr<const detail::LoadedKernel> loaded_;
};

}  // namespace treebind_cuda
