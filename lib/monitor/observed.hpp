// Reports each entry and exit of a monitor, if an observer has asked for them all.
#pragma once

#include "lib/monitor/depth.hpp"
#include "lib/observe/events.hpp"

namespace mw {

// For the owner.
inline Access hold_of(Lock lock, bool may_give_up = false) {
  return {.lock = {lock.word, LockType::monitor},
          .may_give_up = may_give_up,
          .entries = depth_of(current_thread(), lock) + 1};
}

// `enter` returns 0 or an errno value, and so does this.
template <class Enter>
int observe_entry(Lock lock, bool may_give_up, Enter enter) {
  if (!events::hears_every_call()) [[likely]] {
    return enter();
  }
  const Access attempt{.lock = {lock.word, LockType::monitor}, .may_give_up = may_give_up};
  events::before_acquire(attempt);
  const int error = enter();
  events::after_acquire(error == 0 ? hold_of(lock, may_give_up) : attempt, error == 0);
  return error;
}

// The two ends of a wait or a yield.
inline void observe_suspend(Lock lock) {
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
