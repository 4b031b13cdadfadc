// What the interposer can tell of the locks that stay glibc's. It needs no thread record.
#pragma once

#include "lib/observe/observer.hpp"

namespace mw {

// What a thread has asked glibc for, and may be asleep on, for a reader outside the process. A jump
// or a cancellation leaves these stale, so the reader must ask the kernel too.
struct GlibcCall {
  const void* mutex;  // Also that of a condition wait.
  const void* condition;
  const void* to_read;
  const void* to_write;
};

namespace events {

// Reports `call` as a wait in which the thread parks, and returns its result: 0 or an errno value.
int wait_in_glibc(Blocker on, int (*call)(const void*), const void* argument)
    MW_PRIVATE_EXPORT("wait_in_glibc");

// Likewise, as the release of a lock for which threads are parked.
int release_in_glibc(Subject lock, int (*call)(const void*), const void* argument)
    MW_PRIVATE_EXPORT("release_in_glibc");

}  // namespace events
}  // namespace mw
