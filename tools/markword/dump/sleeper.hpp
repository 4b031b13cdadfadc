// What the kernel says of a thread that is inside a system call.
#pragma once

#include "tools/markword/dump/process.hpp"

namespace mw::dump {

struct Sleeper {
  long call;
  std::array<uint64_t, 4> arguments;
  uint64_t sp;
  uint64_t pc;

  bool operator==(const Sleeper&) const = default;
};

// Nothing for a thread that is running, or is stopped outside a call.
std::optional<Sleeper> sleeper(pid_t tid);

// Each is 0 if it is not known.
struct Registers {
  uintptr_t thread_pointer = 0;
  uintptr_t spin_lock = 0;  // The argument of pthread_spin_lock, if the thread is inside that.
};

// Of a thread that the caller has stopped.
Registers registers_of(pid_t tid);

// Where glibc has told the kernel that the head is. 0 if it is not known.
uintptr_t robust_list_of(pid_t tid);

// Whether the futex call is one whose word holds the id of the lock's holder.
bool inherits_priority(const Sleeper& asleep);

// Whether the call is sure to sleep on a futex. Its first argument is then the word, or the list.
bool is_futex_wait(const Sleeper& asleep, const Process& process);

// Whether this futex wait is the one by which glibc joins that thread, which we know as `tid`.
bool is_join(const Sleeper& asleep, pid_t tid);

}  // namespace mw::dump
