// Checks a launch's arguments against the kernel's parameters, and lays them out for the driver.
#pragma once

#include <string>
#include <vector>

#include "nvrtc/signature.h"
#include "treebind_cuda/kernel.h"

namespace treebind_cuda::detail {

/// The bytes that the kernel receives. Throws std::invalid_argument, starting with `what`, for a mismatch.
std::string encode_argument(const Parameter& parameter, const KernelArgument& argument, const std::string& what);

}  // namespace treebind_cuda::detail
