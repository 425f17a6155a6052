// What this build and the installed driver offer. Nothing here starts a back end.
#include <sstream>

#include "treebind_cuda/device.h"

#ifdef TREEBIND_CUDA_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace treebind_cuda {

#ifdef TREEBIND_CUDA_WITH_CUDA

int driver_version() noexcept {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

int runtime_version() noexcept { return CUDART_VERSION; }

std::vector<std::string> get_arch_list() {
  std::vector<std::string> names;
  std::istringstream list(TREEBIND_CUDA_ARCHITECTURES);  // CMake's spelling, such as "80-real 90"
  for (std::string entry; list >> entry;) {
    if (entry[0] < '0' || entry[0] > '9') {
      names.push_back(entry);
      continue;
    }
    const std::string number = entry.substr(0, entry.find('-'));
    if (entry != number + "-virtual") names.push_back("sm_" + number);
    if (entry != number + "-real") names.push_back("compute_" + number);
  }
  return names;
}

#else

int driver_version() noexcept { return 0; }
int runtime_version() noexcept { return 0; }
std::vector<std::string> get_arch_list() { return {}; }

#endif

}  // namespace treebind_cuda
