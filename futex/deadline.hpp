// When a blocking call gives up: never, or at an absolute time on one of the two futex clocks.
#pragma once

#include <sys/syscall.h>

#include <ctime>

#include "arch/port.hpp"

namespace mw {

struct Deadline {
  const timespec* time = nullptr;  // The caller's own, which outlives the call. Null is never.
  clockid_t clock = CLOCK_MONOTONIC;

  static constexpr bool supports(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
  }

  [[nodiscard]] bool is_valid() const {
    return time == nullptr || (time->tv_nsec >= 0 && time->tv_nsec < 1'000'000'000);
  }

  // Asks the kernel, as the futex call will: a program may have replaced clock_gettime.
  [[nodiscard]] bool has_passed() const {
    if (time == nullptr) {
      return false;
    }
    timespec now{};
    system_call(SYS_clock_gettime, clock, &now);
    return now.tv_sec != time->tv_sec ? now.tv_sec > time->tv_sec : now.tv_nsec >= time->tv_nsec;
  }
};

inline constexpr Deadline kNoDeadline{};

}  // namespace mw
