// Turns std::chrono times into the deadlines of the C calls. Not for direct use.
#ifndef MARKWORD_INTERNAL_DEADLINE_HPP
#define MARKWORD_INTERNAL_DEADLINE_HPP

#include <markword/monitor.h>

#include <cerrno>
#include <chrono>
#include <ctime>
#include <limits>
#include <type_traits>

namespace markword::detail {

// Wide enough that hours::max() or time_point::min() converts and adds without overflow.
using WideNanos = std::chrono::duration<long double, std::nano>;

template <class Clock>
using WideTime = std::chrono::time_point<Clock, WideNanos>;

inline WideTime<std::chrono::steady_clock> from_now(WideNanos timeout) {
  return std::chrono::steady_clock::now() + timeout;
}

// Rounds up, and saturates at both ends. NaN is in the past.
inline timespec to_timespec(WideNanos since_epoch) {
  using std::chrono::nanoseconds;
  constexpr std::chrono::duration<std::time_t> kLastSecond(std::numeric_limits<std::time_t>::max());
  if (!(since_epoch.count() > 0)) {
    return {};
  }
  if (since_epoch >= kLastSecond || since_epoch >= nanoseconds::max()) {
    return {kLastSecond.count(), 0};
  }
  const auto exact = std::chrono::ceil<nanoseconds>(since_epoch);
  const auto seconds = std::chrono::floor<std::chrono::duration<std::time_t>>(exact);
  return {seconds.count(), static_cast<long>((exact - seconds).count())};
}

// Returns call(object, clock, deadline).
//
// Only two clocks are the kernel's. A wait on another is made of waits on the steady clock.
template <class Call, class Object, class Clock, class Duration>
int call_until(Call call, Object* object, const std::chrono::time_point<Clock, Duration>& time) {
  constexpr bool kIsSystem = std::is_same_v<Clock, std::chrono::system_clock>;
  const WideTime<Clock> wide = time;
  if constexpr (kIsSystem || std::is_same_v<Clock, std::chrono::steady_clock>) {
    const timespec deadline = to_timespec(wide.time_since_epoch());
    return call(object, kIsSystem ? CLOCK_REALTIME : CLOCK_MONOTONIC, &deadline);
  } else {
    int error = 0;
    do {
      error = call_until(call, object, from_now(wide - Clock::now()));
    } while (error == ETIMEDOUT && Clock::now() < wide);
    return error;
  }
}

}  // namespace markword::detail

#endif
