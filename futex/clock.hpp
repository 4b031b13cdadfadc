// The runtime's clocks. None goes through libc, where a program may have put its own.
#pragma once

#include <algorithm>
#include <ctime>

#include "arch/port.hpp"

namespace mw {

// Saturates at the epoch, and where the kernel's own clocks end.
inline Nanos to_nanos(const timespec& time) {
  constexpr time_t kSecond = 1000 * kMillisecond;
  return time.tv_sec < 0 ? 0
                         : std::min(time.tv_sec, INT64_MAX / kSecond - 1) * kSecond + time.tv_nsec;
}

// For start-up. It is given the vDSO's clock_gettime, or null if there is none.
void start_clocks(void* vdso_clock);
bool has_vdso();

// For a thread that is about to make the CPU's counter trap, and for one that finds it so.
void forbid_counter();
void do_without_counter();

// Only the thread that forbade the counter, and those that it starts, have to see this.
extern bool g_counter_is_forbidden;
inline bool counter_is_forbidden() { return load_hint(g_counter_is_forbidden); }

// The time as a futex call sees it. Without the counter it lags by up to a tick of the scheduler.
Nanos read_clock(clockid_t clock);

Nanos rough_now_without_counter();

// A cheap clock for policy, never for deadlines: its rate is approximate.
inline Nanos rough_now() {
  return counter_is_forbidden() ? rough_now_without_counter() : Port::now();
}

}  // namespace mw
