// The releases of a mutex that are not inlined: sampled ones, and those that have to wake a thread.
#include "futex/spin.hpp"
#include "lib/mutex/monitor_table.hpp"
#include "lib/mutex/mutex.hpp"

namespace mw {
namespace {

// glibc wakes a mutex's waiters in the order of their arrival.
constexpr int kFirstComeFirst = 1;

WakeAdvice advice_for(const Mutex* mutex) {
  if (!may_be_inflated(mutex)) {
    return {};
  }
  const MonitorTableGuard guard(mutex);
  ObjectMonitor* monitor = guard.find();
  return monitor != nullptr ? monitor->advise_wake(qmode_or(kFirstComeFirst)) : WakeAdvice{};
}

}  // namespace

// A thread that unlocks another's biased hold leaves the token alone: only the idle mark would let
// that thread back in, and it is not put back.
int Mutex::release() {
  ThreadRecord& self = current_thread();
  self.safepoint.poll();
  if (self.until_sample <= 0 && release_with_bias(self)) {
    return 0;
  }
  for (MutexWord word{}; (word = load()).lock != MutexWord::kFree;) {
    if (word.lock != MutexWord::kHeld) {
      release_to_sleepers();
      break;
    }
    if (change(word, {})) {
      break;
    }
  }
  return 0;
}

// The advice can be wrong in two ways. Its waiter may not be in the kernel, and then any other is
// woken. Or another sleeper has the same bit, so all of those are woken for a reserved mutex.
void Mutex::release_to_sleepers() {
  const events::Releasing releasing(this, LockType::mutex);
  const WakeAdvice advice = advice_for(this);
  const MutexWord free{MutexWord::kFree, advice.reserve ? MutexWord::kReserved : 0};
  shared(word_).exchange(free.bits());  // The last access.
  const bool woke =
      futex::wake(futex_word(), advice.reserve ? futex::kEveryone : 1, advice.sleepers) ||
      (advice.sleepers != futex::kAnySleeper && futex::wake(futex_word()));
  if (advice.reserve) {
    events::hand_off(this);
  }
  if (woke) {
    other_cpus_are_active();  // Tells spinners of this CPU, even if its thread never has to wait.
    events::unpark(this);
  }
}

void Mutex::retire() const {
  if (may_be_inflated(this)) {
    MonitorTableGuard(this).retire();
  }
}

}  // namespace mw
