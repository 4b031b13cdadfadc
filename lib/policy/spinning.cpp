#include "lib/policy/spinning.hpp"

#include <bit>

#include "futex/numa.hpp"
#include "futex/priority.hpp"
#include "lib/base/options.hpp"
#include "lib/base/time_budget.hpp"

namespace mw::policy {
namespace {

// If every slow path for this long has run on one CPU, a spinner only keeps the owner from it.
constexpr Nanos kCpuMemory = 100 * kMillisecond;

// Hints, so all relaxed: a wrong one costs a spin or a park. They are seldom written.
struct alignas(kCacheLine) {
  int last_cpu = -1;
  Nanos changed_at = 0;
  uint64_t cpus_seen = 0;  // By their numbers modulo 64, until there are many.
  bool many_cpus = false;
} g_activity;

// The longest that one thread, or a few, keep a lock to themselves while others are ready for it.
// Longer turns gained nothing measurable.
constexpr Nanos kLongestRun = 50 * kMicrosecond;

void count_cpu(int cpu) {
  const uint64_t bit = uint64_t{1} << cpu % 64;
  if (!has_many_cpus() && (load_hint(g_activity.cpus_seen) & bit) == 0 &&
      std::popcount(shared(g_activity.cpus_seen).fetch_or(bit, kRelaxed) | bit) > kMostSpinners) {
    store_hint(g_activity.many_cpus, true);
  }
}

bool other_cpus_are_active() {
  const int cpu = current_cpu();
  count_cpu(cpu);
  const Nanos now = rough_now();
  const Nanos age = now - load_hint(g_activity.changed_at);
  if (age < kCpuMemory / 2) {
    return true;
  }
  const int last_cpu = load_hint(g_activity.last_cpu);
  if (last_cpu == cpu) {
    return age < kCpuMemory;
  }
  store_hint(g_activity.last_cpu, cpu);
  if (last_cpu >= 0) {
    store_hint(g_activity.changed_at, now);
  }
  return true;
}

// A yield that takes this long has gone to a thread that uses whole time slices, whereas a parked
// thread would have preempted that one on waking. Such yields get 1% of the time.
constexpr Nanos kLongYield = 500 * kMicrosecond;
constinit TimeBudget g_long_yields({.ratio = 100,
                                    .savings = 100 * kMillisecond,
                                    .longest = 10 * kMillisecond});

constinit thread_local struct {
  Nanos left_at;
  Nanos delay;
} t_rwlock{};

}  // namespace

bool may_spin() { return option(Option::spin) != 0 && other_cpus_are_active(); }

void note_running_cpu() { other_cpus_are_active(); }

// Each step of debt halves the budget. The delays double from the first to the longest, which
// leaves the lock's cache line with a thread that is making progress.
Spinner spinner(Spin purpose, int debt) {
  debt &= kMaxSpinDebt;
  switch (purpose) {
    case Spin::to_enter:  // A few times what it costs to park and be woken.
      return {64 * kMicrosecond >> debt, 100, 8 * kMicrosecond};
    case Spin::to_break_in:  // A lock in a run is free only for moments, so looks have to be many.
      return {64 * kMicrosecond >> debt, 0, 0};
    case Spin::after_knock:
      return {kMicrosecond, 50, 50};
    default:  // Less than the two system calls of a trip through the ring.
      return {2 * kMicrosecond, 100, 500};
  }
}

// Threads that collide again and again are quicker one at a time, so each then keeps away for twice
// as long. After the longest time it starts afresh, or the others would always be the ones to stay.
Spinner rwlock_spinner(int debt) {
  constexpr Nanos kFirstLook = 250;
  const Nanos before = t_rwlock.delay;
  const bool is_back_at_once =
      rough_now() - t_rwlock.left_at < std::max(4 * before, 2 * kMicrosecond);
  t_rwlock.delay =
      is_back_at_once && before < kLongestRun / 2 ? std::max(2 * before, kFirstLook) : kFirstLook;
  return {32 * kMicrosecond >> (debt & kMaxSpinDebt), t_rwlock.delay, 4 * kMicrosecond};
}

void note_rwlock_spin() { t_rwlock.left_at = rough_now(); }

// If a failure counted for more, a lock with holds of a few microseconds would sink below them.
int next_spin_debt(int debt, bool succeeded) {
  return std::clamp(debt + (succeeded ? -1 : 1), 0, kMaxSpinDebt);
}

// A real-time thread may have taken the owner's CPU, and gains nothing from another's run.
bool has_spun_enough(Nanos spun) { return spun >= kMicrosecond && has_real_time_policy(); }

// A look takes the lock's cache line from the runner, which needs about this long to get it back.
Nanos gap_in_run() { return 200; }

// A runner does a longer piece of work now and then, and loses its turn only if it stays away.
// Among many CPUs, others would be waiting all that time.
Nanos gap_that_ends_run() { return has_many_cpus() ? gap_in_run() : kMicrosecond; }

// So looks become rarer as a run goes on.
Spinner patient_spinner(Nanos patience) {
  constexpr Nanos kFirstLook = 250;
  return {std::max(patience, kFirstLook), kFirstLook, 8 * kMicrosecond};
}

// From one look to the longest turn in three steps.
Nanos patience_after(Nanos run) { return std::min(8 * run, kLongestRun); }

// A thread that has just made way gets some patience for free, but too little to sit out.
Nanos patience(Nanos earned, bool is_runner) {
  return std::max(earned, is_runner ? kLongestRun / 2 : 0);
}

// A short hold is over before that, and a knock would only take its cache line.
bool knocks(Nanos spun, Nanos patience) { return spun >= std::max(patience, Nanos{300}); }

// A look and a CAS, each of which misses the cache.
Nanos pause_for_knock() { return 300; }

// A thread that has had no run to speak of needs the lock only once. On many CPUs, several may.
Spin spin_after_run(Nanos patience) {
  return patience < 4 * kMicrosecond && !has_many_cpus() ? Spin::to_break_in : Spin::to_enter;
}

// Runs that are any shorter end sooner than a parked thread could be back.
bool sits_out(Nanos patience) { return patience >= 32 * kMicrosecond; }

// A seat costs a cache miss, which buys nothing where there are no more CPUs than seats.
bool has_many_cpus() { return load_hint(g_activity.many_cpus); }

// A few spinners absorb a burst. Once threads are parked, two keep the lock busy, and a third costs
// more transfers than it adds work. The last seat is for a waiter that would be woken in vain.
int seats_for(Standing standing) {
  switch (standing) {
    case Standing::behind_others:
      return 2;
    case Standing::newcomer:
      return kMostSpinners - 1;
    default:
      return kMostSpinners;
  }
}

// A spin, a run and another spin.
Nanos longest_spin() { return 4 * kLongestRun; }

// A rapid thread holds the lock and comes back for it in the time of a few cache misses. A regular
// one was last seen no longer ago than its own turn may have lasted.
Pace pace_after(Nanos absence) {
  return absence < kMicrosecond      ? Pace::rapid
         : absence < 4 * kLongestRun ? Pace::regular
                                     : Pace::occasional;
}

Nanos rest_of_turn(Nanos since_turned_away) {
  return kLongestRun - std::min(since_turned_away, kLongestRun);
}

// Longer than the system call in which its last owner may be waking a waiter.
Spinner idleness_spinner() { return {2 * kMicrosecond, 250, 250}; }

// On many CPUs, a thread that is behind others would spin in vain, and slow the word down.
bool spins_for_rwlock(bool has_sleepers, uint32_t writers_ahead) {
  return !has_many_cpus() || (!has_sleepers && writers_ahead < kMostSpinners);
}

// After each failure in a row the next try comes twice as many waits later, up to a limit. A try
// should outlast the waking of a partner, or both would sleep for good. On a virtual machine that
// can take long, so the rare tries are longer.
Spinner signal_spinner(uint32_t failures) {
  constexpr uint32_t kRarest = 256;
  const bool tries =
      option(Option::spin) != 0 &&
      (failures % kRarest == 0 || (failures < kRarest && std::has_single_bit(failures)));
  return {!tries ? 0 : failures < 32 ? 20 * kMicrosecond : 80 * kMicrosecond, 0, 0};
}

// A partner that is running on another CPU answers sooner than a yield returns.
bool keeps_cpu(Nanos spun) { return spun < kMicrosecond; }

// A real-time waiter has its rank only once it parks, and under SCHED_DEADLINE a yield forfeits the
// rest of the period.
bool may_yield() { return g_long_yields.allows(rough_now()) && !has_real_time_policy(); }

void note_yield(Nanos start) {
  if (const Nanos end = rough_now(); end - start > kLongYield) {
    g_long_yields.charge(start, end);
  }
}

}  // namespace mw::policy
