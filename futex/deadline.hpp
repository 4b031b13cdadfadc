// When a blocking call gives up: never, or at an absolute time on one of the two futex clocks.
#pragma once

#include <ctime>

#include "futex/clock.hpp"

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

  [[nodiscard]] bool has_passed() const {
    return time != nullptr && read_clock(clock) >= to_nanos(*time);
  }
};

inline constexpr Deadline kNoDeadline{};

}  // namespace mw
