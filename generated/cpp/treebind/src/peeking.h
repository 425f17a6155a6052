// Reading memory at an address that may not be one.
#pragma once

#include <cerrno>

#include "treebind/common.h"

#if defined(__linux__)
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#endif

namespace TREEBIND_NAMESPACE {

enum class Peek { kRead, kUnreadable, kUnsupported };

inline Peek peek([[maybe_unused]] const void* address, [[maybe_unused]] void* copy,
                 [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  const iovec to{copy, bytes}, from{const_cast<void*>(address), bytes};
  // The kernel reads whole words, so an `int` would come with garbage.
  const long read = syscall(SYS_process_vm_readv, long{getpid()}, &to, 1UL, &from, 1UL, 0UL);
  if (read >= 0 || errno == EFAULT) return read == static_cast<long>(bytes) ? Peek::kRead : Peek::kUnreadable;
#endif
  return Peek::kUnsupported;
}

}  // namespace TREEBIND_NAMESPACE
