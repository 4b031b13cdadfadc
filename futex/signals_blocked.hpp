// For a thread that takes a queue lock without owning the lock that the queues are for.
#pragma once

#include <sys/syscall.h>

#include <csignal>

#include "futex/sandbox.hpp"

namespace mw {

// A thread that a signal handler stops must not keep a lock's owner waiting for the queue lock.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    const uint64_t all = UINT64_MAX;
    blocked_ =
        permit_ && system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before_, sizeof all) == 0;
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
