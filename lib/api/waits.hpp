// What the exported calls that release a monitor for a while have in common.
#pragma once

#include <cerrno>

#include "futex/deadline.hpp"
#include "lib/monitor/entry.hpp"
#include "lib/monitor/observed.hpp"

namespace mw {

inline bool is_usable(Deadline deadline) {
  return Deadline::supports(deadline.clock) && deadline.time != nullptr && deadline.is_valid();
}

// 0 if the caller may release the lock in order to wait.
inline int refusal_to_wait(Lock lock) {
  const ThreadRecord* self = attached_thread();
  if (self == nullptr || !holds(*self, lock)) {
    return EPERM;
  }
  return self->in_predicate ? EDEADLK : 0;
}

// `condition` is null for a call that nobody signals.
// This and its callers are inlined into the exported call, whose caller is the site to report.
template <class Call>
[[gnu::always_inline]] inline int while_released(Lock lock, const void* condition, bool may_give_up,
                                                 Call call) {
  if (const int error = refusal_to_wait(lock); error != 0) {
    return error;
  }
  return events::hears_every_call()
             ? events::observe_wait(
                   {known_as(condition), hold_of(lock, CallSite::here(), may_give_up)}, call)
             : call();
}

}  // namespace mw
