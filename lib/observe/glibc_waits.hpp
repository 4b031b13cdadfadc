// What the interposer can tell of the locks that stay glibc's, or another library's. It needs no
// thread record.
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

// Reports `call` as a wait in which the thread parks, and returns its result, which is 0 if it has
// what it waited for.
int wait_in_glibc(Blocker on, int (*call)(const void*), const void* argument)
    MW_PRIVATE_EXPORT("wait_in_glibc");

// The same in two steps, for a call that an exception may leave.
void begin_wait_in_glibc(Blocking& blocking) MW_PRIVATE_EXPORT("begin_wait_in_glibc");
void end_wait_in_glibc(const Blocking& blocking) MW_PRIVATE_EXPORT("end_wait_in_glibc");

// A hint: whether a thread of this process is in such a wait for the object.
bool is_awaited(const void* object) MW_PRIVATE_EXPORT("is_awaited");

// Reports `call` as the release of a lock for which threads are parked, and returns its result.
int release_in_glibc(Subject lock, int (*call)(const void*), const void* argument)
    MW_PRIVATE_EXPORT("release_in_glibc");

// After the release of a process-shared lock, whose sleepers were in other processes.
void released_to_others(Subject lock) MW_PRIVATE_EXPORT("released_to_others");

// A futex call that the program makes through libc's `syscall`, which `function` stands for.
struct FutexCall {
  long (*function)(long, long, long, long, long, long, long);
  long word, operation, value;
  long rest[3];
};

// Makes the call, and reports it if it waits or wakes.
long call_futex(const FutexCall& call) MW_PRIVATE_EXPORT("call_futex");

}  // namespace events
}  // namespace mw
