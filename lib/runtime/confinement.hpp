// What the runtime does as its host gives up a right: to make system calls, to read the CPU's
// counter, or to map memory that costs nothing. The libraries watch libc's prctl, mlockall and
// syscall to learn of that beforehand.
#pragma once

#include <sys/syscall.h>

#include <cstdint>
#include <optional>

#include "lib/base/private_export.hpp"

namespace mw {

// For start-up, once the options have been read: learns what the process has inherited. Returns
// the number of its filters, if that is known.
std::optional<uint64_t> examine_host();

constexpr bool may_confine(long number) {
  return number == SYS_prctl || number == SYS_seccomp || number == SYS_mlockall;
}

// For such a system call, with its first three arguments.
void before_confining_call(long number, long a, long b, long c)
    MW_EXPORT_TO_COPIES("before_confining_call");

}  // namespace mw
