#include "lib/policy/succession.hpp"

#include "futex/numa.hpp"
#include "futex/priority.hpp"
#include "lib/base/options.hpp"

namespace mw::policy {
namespace {

QMode qmode_or(QMode automatic) {
  const int32_t chosen = option(Option::qmode);
  return chosen != kAuto ? static_cast<QMode>(chosen) : automatic;
}

}  // namespace

// As HotSpot wakes them.
QMode monitor_qmode() { return qmode_or(QMode::refill_newest_first); }

// As glibc wakes them.
QMode mutex_qmode() { return qmode_or(QMode::refill_oldest_first); }

// By then it has lost its CPU, or been stopped.
bool relies_on_successor(Nanos awake) { return awake < 2 * kMillisecond; }

// A reservation leaves the lock idle while its waiter wakes up, so it has to be rare.
bool hands_off(Nanos waited, Nanos since_last_hand_off) {
  return waited >= kMillisecond && since_last_hand_off >= kMillisecond;
}

// An event loop is slower to come than a thread, so this has to be rarer still.
bool reserves_for_request(Nanos waited) { return waited >= 4 * kMillisecond; }

// A thread gets the time that it takes to wake up on an idle CPU. If it has to wait for one, that
// may take a second. A loop may be busy for any length of time. Either costs the others this once,
// as it has to run before it is owed another turn.
bool honours_reservation(Nanos age, bool for_request) {
  return age < (for_request ? kMillisecond : 250 * kMicrosecond) && !has_real_time_policy();
}

// Longer than a thread waits for a CPU on a busy machine. One that takes longer still has been
// stopped, and costs the others this once.
Nanos longest_sitting_out() { return 20 * kMillisecond; }

// About what a thread's nap takes.
Nanos request_retry_delay() { return 50 * kMicrosecond; }

bool nodes_take_turns() { return has_several_nodes() && option(Option::numa) != 0; }

bool turn_goes_on(int passes, Nanos age) {
  return passes < kMostPassesInTurn && age < kLongestTurn;
}

// All of a long queue may be on other nodes.
int reach_for_nearby_waiter() { return 128; }

}  // namespace mw::policy
