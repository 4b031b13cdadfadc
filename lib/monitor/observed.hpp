// Reports each entry and exit of a monitor, if an observer has asked for them all, and takes the
// samples of a recording.
#pragma once

#include "lib/monitor/depth.hpp"
#include "lib/observe/events.hpp"
#include "lib/observe/meter.hpp"

namespace mw {

// For the owner.
inline Access hold_of(Lock lock, bool may_give_up = false) {
  return {.lock = {lock.word, LockType::monitor},
          .may_give_up = may_give_up,
          .entries = depth_of(current_thread(), lock) + 1};
}

// `enter` returns 0 or an errno value, and so do these.
template <class Enter>
[[gnu::noinline]] int meter_entry(Lock lock, Enter enter) {
  ThreadRecord& self = current_thread();
  const Subject subject{lock.word, LockType::monitor};
  const bool is_sample = meter::before_sample(self, subject);
  const int error = enter();
  if (is_sample && error == 0) {
    meter::after_sample(subject, depth_of(self, lock) == 0);
  }
  return error;
}

template <class Enter>
int observe_entry(Lock lock, bool may_give_up, Enter enter) {
  if (!events::hears_every_call()) [[likely]] {
    return t_self != nullptr && t_self->skips_metering(lock.word) ? enter()
                                                                  : meter_entry(lock, enter);
  }
  const Access attempt{.lock = {lock.word, LockType::monitor}, .may_give_up = may_give_up};
  events::before_acquire(attempt);
  const int error = enter();
  events::after_acquire(error == 0 ? hold_of(lock, may_give_up) : attempt, error == 0);
  return error;
}

// The two ends of a wait or a yield.
inline void observe_suspend(Lock lock) {
  meter::before_release(lock.word);
  if (events::hears_every_call()) [[unlikely]] {
    events::tell(&Observer::before_suspend, hold_of(lock));
  }
}

inline void observe_resume(Lock lock) {
  if (events::hears_every_call()) [[unlikely]] {
    events::tell(&Observer::after_resume, hold_of(lock));
  }
}

}  // namespace mw
