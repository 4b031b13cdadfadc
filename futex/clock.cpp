#include "futex/clock.hpp"

#include <sys/syscall.h>

namespace mw {
namespace {

using ClockFunction = int(clockid_t, timespec*);
ClockFunction* g_vdso_clock = nullptr;  // Needs no order: null only costs a system call.

Nanos g_rough_origin = 0;  // Keeps rough_now() from jumping when the counter goes.

}  // namespace

constinit bool g_counter_is_forbidden = false;

void start_clocks(void* vdso_clock) {
  store_hint(g_vdso_clock, reinterpret_cast<ClockFunction*>(vdso_clock));
}

bool has_vdso() { return load_hint(g_vdso_clock) != nullptr; }

void forbid_counter() {
  store_hint(g_rough_origin, rough_now() - read_clock(CLOCK_MONOTONIC_COARSE));
  do_without_counter();
}

void do_without_counter() { store_hint(g_counter_is_forbidden, true); }

// The vDSO reads the counter too, for all but the coarse clocks.
Nanos read_clock(clockid_t clock) {
  if (counter_is_forbidden()) {
    clock = clock == CLOCK_REALTIME ? CLOCK_REALTIME_COARSE : CLOCK_MONOTONIC_COARSE;
  }
  timespec now{};
  if (ClockFunction* vdso_clock = load_hint(g_vdso_clock)) {
    vdso_clock(clock, &now);
  } else {
    system_call(SYS_clock_gettime, clock, &now);
  }
  return to_nanos(now);
}

// A spin is far shorter than a tick. So between ticks each reading counts as one turn of a spin.
Nanos rough_now_without_counter() {
  constexpr Nanos kTurn = 25;
  static constinit thread_local Nanos last = 0;
  last = std::max(last + kTurn, load_hint(g_rough_origin) + read_clock(CLOCK_MONOTONIC_COARSE));
  return last;
}

}  // namespace mw
