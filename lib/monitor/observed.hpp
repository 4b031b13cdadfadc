// Reports each entry and exit of a monitor, if an observer has asked for them all, and takes the
// samples of a recording.
#pragma once

#include "lib/monitor/depth.hpp"
#include "lib/observe/alias.hpp"
#include "lib/observe/events.hpp"
#include "lib/observe/meter.hpp"

namespace mw {

inline Access access_to(Lock lock, const CallSite& site = {}, bool may_give_up = false) {
  const void* object = known_as(lock.word);
  return {.lock = {object, LockType::monitor},
          .may_give_up = may_give_up,
          .traits = kChecksOwner | trait_if(object != lock.word, kByAddress),
          .site = site};
}

// For the owner.
inline Access hold_of(Lock lock, const CallSite& site = {}, bool may_give_up = false) {
  Access access = access_to(lock, site, may_give_up);
  access.entries = depth_of(current_thread(), lock) + 1;
  return access;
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
[[gnu::noinline]] int enter_observed(Lock lock, bool may_give_up, Enter enter) {
  Access attempt = access_to(lock, CallSite::here(), may_give_up);
  const MarkWord mark = lock.load();  // An exit leaves the last owner in the word.
  const bool is_new = mark.is_unlocked() && mark.thread() == MarkWord::kNobody;
  attempt.traits =
      attempt.traits | trait_if(is_new && attempt.lock.object == lock.word, kNeverEntered);
  events::tell_of_call(&Observer::before_acquire, attempt);
  const int error = enter();
  events::tell_of_call(&Observer::after_acquire,
                       error == 0 ? hold_of(lock, attempt.site, may_give_up) : attempt, error == 0);
  return error;
}

template <class Enter>
int observe_entry(Lock lock, bool may_give_up, Enter enter) {
  if (events::hears_every_call()) [[unlikely]] {
    return enter_observed(lock, may_give_up, enter);
  }
  ThreadRecord* self = attached_thread();
  return self != nullptr && self->skips_metering(lock.word) ? enter() : meter_entry(lock, enter);
}

// The lock has been destroyed, moved or replaced.
inline void observe_end(Lock lock) {
  if (events::hears_every_call()) [[unlikely]] {
    events::tell_of_call(&Observer::on_destroy, access_to(lock));
  }
}

// The two ends of a wait or a yield.
inline void observe_suspend(Lock lock) {
  meter::before_release(lock.word);
  if (events::hears_every_call()) [[unlikely]] {
    events::tell_of_call(&Observer::before_suspend, hold_of(lock));
  }
}

inline void observe_resume(Lock lock, bool may_give_up = false) {
  if (events::hears_every_call()) [[unlikely]] {
    events::tell_of_call(&Observer::after_resume, hold_of(lock, CallSite::here(), may_give_up));
  }
}

}  // namespace mw
