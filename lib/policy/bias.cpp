#include "lib/policy/bias.hpp"

#include "futex/deadline.hpp"
#include "futex/priority.hpp"
#include "lib/base/options.hpp"
#include "lib/base/process.hpp"
#include "lib/base/time_budget.hpp"
#include "lib/policy/spinning.hpp"

namespace mw::policy {
namespace {

// Handshakes get 1% of the time. One takes a few microseconds.
constinit TimeBudget g_handshakes({.ratio = 100,
                                   .savings = 200 * kMillisecond,
                                   .longest = 200 * kMicrosecond});

// Those that end plain releases get half as much, apart: threads that often sleep must not leave
// other locks without a bias.
constinit TimeBudget g_sleepers_handshakes({.ratio = 200,
                                            .savings = 100 * kMillisecond,
                                            .longest = 200 * kMicrosecond});

// Spares the system call once the delay is over. Relaxed: a stale value only costs another.
Nanos g_known_age = 0;

bool delay_is_over() {
  const Nanos delay = option(Option::bias_delay_ms) * kMillisecond;
  if (load_hint(g_known_age) < delay) {
    store_hint(g_known_age, read_clock(CLOCK_MONOTONIC) - g_startup.at);
  }
  return load_hint(g_known_age) >= delay;
}

}  // namespace

int raised_penalty(int penalty) { return std::min(penalty + 1, kMaxPenalty); }

// Each step of penalty doubles it. bias_after=0 promises a bias at a lock's first use only.
uint32_t streak_for_bias(int penalty, bool first_use) {
  constexpr uint32_t kShortest = 16;
  const uint32_t wanted = option(Option::bias_after);
  return wanted != 0 || first_use ? wanted << (penalty & kMaxPenalty) : kShortest;
}

// To count at every release would make a mutex that moves among threads slower than glibc's. The
// period is prime, so that a thread which goes round a few mutexes samples them all.
int32_t sampling_period() { return std::clamp(option(Option::bias_after), 1, 61); }

// A first use is not held to the budget, for the sake of that promise.
bool grants_bias(bool first_use) {
  return shared(g_startup.done).load() && option(Option::bias) != 0 && delay_is_over() &&
         (first_use || g_handshakes.allows(rough_now()));
}

// However closely a thread is watched, it can enter a system call as the signal is sent. So only a
// program that has asked for signals gets them.
int revocation_signal() {
  const bool by_signal = option(Option::revocation) == static_cast<int32_t>(Revocation::signal);
  return by_signal ? option(Option::signal) : 0;
}

void note_handshake(Nanos start) { g_handshakes.charge(start, rough_now()); }

// A handshake costs more with every CPU, and would delay a real-time thread.
bool begins_plain_releases() {
  return !has_many_cpus() && !has_real_time_waiters() &&
         g_sleepers_handshakes.allows(rough_now()) && grants_bias(/*first_use=*/true);
}

// What a handshake takes on a hundred CPUs. The kernel adds its timer slack.
Nanos time_for_handshake() { return 50 * kMicrosecond; }

void note_end_of_plain_releases(Nanos start) { g_sleepers_handshakes.charge(start, rough_now()); }

}  // namespace mw::policy
