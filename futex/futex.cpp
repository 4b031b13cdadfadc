// Some filters allow only the operations that glibc's locks use: the plain wait and wake, and the
// wait with bits, which is on the real-time clock unless its deadline says otherwise.
#include "futex/futex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>

#include "arch/valgrind.hpp"
#include "futex/sandbox.hpp"

namespace mw::futex {

bool wait(const uint32_t* word, uint32_t expected, Deadline deadline, uint32_t sleepers) {
  if (deadline.time != nullptr && deadline.time->tv_sec < 0) {
    return false;  // The kernel would call a time before the epoch invalid.
  }
  const bool is_plain =
      deadline.time == nullptr && confinement() != Confinement::none && sleepers == kAnySleeper;
  const bool is_monotonic = deadline.time != nullptr && deadline.clock != CLOCK_REALTIME;
  const int operation = is_plain
                            ? FUTEX_WAIT_PRIVATE
                            : FUTEX_WAIT_BITSET_PRIVATE | (is_monotonic ? 0 : FUTEX_CLOCK_REALTIME);
  return system_call(SYS_futex, word, operation, expected, deadline.time, 0, sleepers) !=
         -ETIMEDOUT;
}

bool wake(const uint32_t* word, int count, uint32_t sleepers) {
  if (sleepers == kAnySleeper) {
    return system_call(SYS_futex, word, FUTEX_WAKE_PRIVATE, count) > 0;
  }
  const Permit permit;
  return permit ? system_call(SYS_futex, word, FUTEX_WAKE_BITSET_PRIVATE, count, 0, 0, sleepers) > 0
                : wake(word, kEveryone);
}

bool wait_for(const uint32_t* word, uint32_t expected, Nanos duration) {
  constexpr Nanos kSecond = 1000 * kMillisecond;
  const timespec length{static_cast<time_t>(duration / kSecond),
                        static_cast<long>(duration % kSecond)};
  return system_call(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &length) != -ETIMEDOUT;
}

// A wait whose time is up: the kernel compares, and reports a fault where we would crash.
bool still_holds(const uint32_t* word, uint32_t expected) {
  const timespec long_ago{};
  valgrind::mute(true);
  const long result = system_call(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME,
                                  expected, &long_ago, 0, kAnySleeper);
  valgrind::mute(false);
  return result != -EAGAIN && result != -EFAULT;
}

void sleep_for(Nanos duration) {
  const uint32_t nobody_wakes_this = 0;
  wait_for(&nobody_wakes_this, 0, duration);
}

}  // namespace mw::futex
