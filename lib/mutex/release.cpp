// The releases of a mutex that are not inlined: sampled ones, and those that have to wake a thread.
#include "lib/mutex/monitor_table.hpp"
#include "lib/mutex/mutex.hpp"

namespace mw {

// A thread that unlocks another's biased hold leaves the token alone. Without the idle mark it lets
// nobody in, and the next contender ends it.
int Mutex::release() {
  ThreadRecord& self = current_or_stand_in();
  self.safepoint.poll();
  if (self.owes_sample()) {
    if (release_with_bias(self)) {
      return 0;
    }
    ReleasePeriod(this).begin();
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

WakeAdvice Mutex::advice() {
  if (!may_be_inflated(this)) {
    return {};
  }
  const MonitorTableGuard guard(this);
  if (!guard) {
    guard.leave_word();
  }
  ObjectMonitor* monitor = guard.find();
  if (monitor == nullptr) {
    return {};
  }
  const WakeAdvice next = monitor->advise_wake(policy::mutex_qmode());
  store_hint(verdict_, monitor->turn.verdict());
  return next;
}

void Mutex::release_to_sleepers() {
  const events::Releasing releasing(this, LockType::mutex);
  const WakeAdvice next = advice();
  const MutexWord free = next.reserve ? MutexWord::reserved_at(rough_now()) : MutexWord{};
  const uint64_t before = shared(word_).exchange(free.bits());  // The last access.
  check_move(std::bit_cast<MutexWord>(before), free);
  if (next.reserve) {
    events::hand_off(this);
  }
  wake(next);
}

// Whatever the advice, this wakes a thread that sleeps on the mutex if there is one. The chosen
// waiter may be sitting out, or not in the kernel at all. And another sleeper may have the same
// bit, so all of those are woken for a reserved mutex. It never touches the mutex.
void Mutex::wake(WakeAdvice advice) const {
  const bool called_up = advice.waiter != nullptr && advice.waiter->parker.unpark();
  const bool steered =
      advice.waiter != nullptr && !called_up &&
      futex::wake(futex_word(), advice.reserve ? futex::kEveryone : 1, advice.sleepers);
  if (steered || futex::wake(futex_word()) || called_up) {
    policy::note_running_cpu();
    events::unpark(this);
  }
}

int Mutex::wake_any() const {
  wake({});
  return 0;
}

void Mutex::retire() const {
  if (may_be_inflated(this)) {
    MonitorTableGuard(this).retire();
  }
}

}  // namespace mw
