// Which back end the process uses, and whether it still may.
#pragma once

namespace treebind_cuda::detail {

/// Makes the choice without starting the back end.
bool host_is_chosen();

/// The chosen back end's devices; throws the cause if there are none. Does not start the host back end.
int count_devices();

/// Throws unless `device` exists, and returns it.
int checked_device(int device);

/// Makes `is_retired` true.
void retire() noexcept;

bool is_forked_child() noexcept;

}  // namespace treebind_cuda::detail
