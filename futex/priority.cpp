#include "futex/priority.hpp"

#include <sched.h>
#include <sys/syscall.h>

#include <iterator>

#include "arch/port.hpp"
#include "futex/clock.hpp"
#include "futex/sandbox.hpp"

namespace mw {
namespace {

// Priorities are relaxed throughout: one that is read too early belongs to a thread that is not
// asleep yet, and so has no place in the order.
bool g_has_real_time_waiters = false;
bool g_priorities_matter[1021];

bool& flag_of(const void* object) {
  const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(object));  // Has no tag.
  return g_priorities_matter[address % std::size(g_priorities_matter)];
}

// Asking for the policy takes 1 us, a third of a hand-over by yield. So a thread that was ordinary
// trusts that for a while, and longer in a process that has shown no real-time waiter yet.
Nanos policy_memory() { return has_real_time_waiters() ? 20 * kMicrosecond : kMillisecond; }
constinit thread_local Nanos t_ordinary_at = 0;

// The kernel's last answer, which stands once it may no longer be asked.
constinit thread_local sched_param t_scheduling{};

}  // namespace

bool has_real_time_waiters() { return load_hint(g_has_real_time_waiters); }

bool priorities_matter(const void* object) {
  return has_real_time_waiters() && load_hint(flag_of(object));
}

uint8_t read_priority(const void* object) {
  optional_call(SYS_sched_getparam, 0, &t_scheduling);
  if (t_scheduling.sched_priority > 0 && !priorities_matter(object)) {
    store_hint(flag_of(object), true);
    store_hint(g_has_real_time_waiters, true);
  }
  return static_cast<uint8_t>(t_scheduling.sched_priority);
}

bool has_real_time_policy() {
  const Nanos now = rough_now();
  if (now - t_ordinary_at < policy_memory()) {
    return false;
  }
  const long policy = optional_call(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK;
  const bool real_time = policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
  t_ordinary_at = real_time ? 0 : now;
  if (real_time && !has_real_time_waiters()) {
    store_hint(g_has_real_time_waiters, true);
  }
  return real_time;
}

}  // namespace mw
