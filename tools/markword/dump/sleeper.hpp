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

// Of a thread that the caller has stopped. 0 if it cannot be read.
uintptr_t thread_pointer_of(pid_t tid);

// Whether the call is sure to sleep on a futex. Its first argument is then the word, or the list.
bool is_futex_wait(const Sleeper& asleep, const Process& process);

// Whether this futex wait is the one by which glibc joins that thread, which we know as `tid`.
bool is_join(const Sleeper& asleep, pid_t tid);

}  // namespace mw::dump
