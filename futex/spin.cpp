#include "futex/spin.hpp"

#include <sched.h>

#include "futex/numa.hpp"
#include "futex/object_waiter.hpp"

namespace mw {
namespace {

constexpr Nanos kMemory = 100 * kMillisecond;

// Hints, so all relaxed: a wrong one costs a spin or a park. Written at most twice per kMemory.
struct alignas(kCacheLine) {
  int last_cpu = -1;
  Nanos changed_at = 0;
} g_activity;

// A yield that takes longer than this has gone to a thread that uses whole time slices, whereas a
// parked thread would have preempted that one on waking. Such yields get 1% of the time.
constexpr Nanos kLongYield = 500 * kMicrosecond;
constexpr Nanos kLongestCharge = 10 * kMillisecond;
constexpr Nanos kYieldRatio = 100;
constexpr Nanos kYieldMemory = 100 * kMillisecond;
alignas(kCacheLine) Nanos g_no_yield_until = 0;  // Relaxed, as a hint.

// Asking for the policy takes 1 us, a third of a hand-over by yield. So a process that has shown no
// real-time waiter yet trusts the answer for this long.
constexpr Nanos kPolicyMemory = kMillisecond;
[[gnu::tls_model("initial-exec")]] constinit thread_local Nanos t_ordinary_at = 0;

}  // namespace

bool has_real_time_policy() {
  const Nanos now = Port::now();
  if (now - t_ordinary_at < kPolicyMemory && !priorities_matter()) {
    return false;
  }
  const long policy = system_call(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK;
  const bool real_time = policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
  t_ordinary_at = real_time ? 0 : now;
  return real_time;
}

// A real-time waiter has its rank only once it parks, and under SCHED_DEADLINE a yield forfeits the
// rest of the period.
bool try_to_yield() {
  const Nanos start = Port::now();
  const Nanos until = shared(g_no_yield_until).load(kRelaxed);
  if (start < until || has_real_time_policy()) {
    return false;
  }
  system_call(SYS_sched_yield);
  if (const Nanos took = Port::now() - start; took > kLongYield) {
    const Nanos from = std::max(until, start - std::min(start, kYieldMemory));
    shared(g_no_yield_until).store(from + kYieldRatio * std::min(took, kLongestCharge), kRelaxed);
  }
  return true;
}

bool other_cpus_are_active() {
  const int cpu = current_cpu();
  const Nanos now = Port::now();
  const Nanos age = now - shared(g_activity.changed_at).load(kRelaxed);
  if (age < kMemory / 2) {
    return true;
  }
  const int last_cpu = shared(g_activity.last_cpu).load(kRelaxed);
  if (last_cpu == cpu) {
    return age < kMemory;
  }
  shared(g_activity.last_cpu).store(cpu, kRelaxed);
  if (last_cpu >= 0) {
    shared(g_activity.changed_at).store(now, kRelaxed);
  }
  return true;
}

}  // namespace mw
