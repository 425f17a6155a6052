// Keeps compiled kernels in memory and on disk. A cache that is damaged or cannot be written only costs a compilation.
#pragma once

#include "nvrtc/compiler.h"

namespace treebind_cuda::detail {

CompiledKernel compile_or_reuse(const CompileRequest& request, bool& reused);

}  // namespace treebind_cuda::detail
