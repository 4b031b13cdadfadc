// When a blocking call gives up: never, or at an absolute time on one of the two futex clocks.
#pragma once

#include <sys/syscall.h>

#include <algorithm>
#include <ctime>

#include "arch/port.hpp"
#include "futex/clock.hpp"

namespace mw {

// Saturates at the epoch, and where the kernel's own clocks end.
inline Nanos to_nanos(const timespec& time) {
  constexpr time_t kSecond = 1000 * kMillisecond;
  return time.tv_sec < 0 ? 0
                         : std::min(time.tv_sec, INT64_MAX / kSecond - 1) * kSecond + time.tv_nsec;
}

// Asks the kernel, as a futex call will: a program may have replaced clock_gettime.
inline Nanos read_clock(clockid_t clock) {
  timespec now{};
  system_call(SYS_clock_gettime, clock, &now);
  return to_nanos(now);
}

struct Deadline {
  const timespec* time = nullptr;  // The caller's own, which outlives the call. Null is never.
  clockid_t clock = CLOCK_MONOTONIC;

  static constexpr bool supports(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
  }

  [[nodiscard]] bool is_valid() const {
    return time == nullptr || (time->tv_nsec >= 0 && time->tv_nsec < 1'000'000'000);
  }

  [[nodiscard]] bool has_passed() const {
    return time != nullptr && read_clock(clock) >= to_nanos(*time);
  }
};

inline constexpr Deadline kNoDeadline{};

}  // namespace mw
