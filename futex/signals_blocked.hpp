// For a thread that takes a queue lock without owning the lock that the queues are for.
#pragma once

#include <sys/syscall.h>

#include <csignal>

#include "futex/sandbox.hpp"

namespace mw {

// A thread that a signal handler stops must not keep a lock's owner waiting for the queue lock.
// Faults stay deliverable, since a blocked one kills: the program may have protected the memory
// that it passes in, as a collector does to see which pages are written.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    const uint64_t mask = ~(uint64_t{1} << (SIGSEGV - 1) | uint64_t{1} << (SIGBUS - 1));
    blocked_ =
        permit_ && system_call(SYS_rt_sigprocmask, SIG_BLOCK, &mask, &before_, sizeof mask) == 0;
  }
  ~SignalsBlocked() {
    if (blocked_) {
      system_call(SYS_rt_sigprocmask, SIG_SETMASK, &before_, nullptr, sizeof before_);
    }
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  Permit permit_;
  uint64_t before_ = 0;
  bool blocked_;
};

}  // namespace mw
