// Reports each call on a pthread lock, if an observer has asked for them all. No thread is then
// ready for the fast paths, so every call comes this way.
#pragma once

#include <cerrno>

#include "lib/observe/events.hpp"
#include "lib/preload/ready.hpp"

namespace mw {

inline bool is_observed() { return t_ready == nullptr && events::every_call_is_heard(); }

// `lock` returns 0 or an errno value, and so does this. With no deadline it only tries.
template <class Call>
int observe_lock(Subject subject, bool shared, const Deadline* deadline, Call lock) {
  if (!is_observed()) [[likely]] {
    return lock();
  }
  const Access access{.lock = subject,
                      .may_give_up = deadline == nullptr || deadline->time != nullptr,
                      .shared = shared};
  events::before_acquire(access);
  const int error = lock();
  events::after_acquire(access, error == 0 || error == EOWNERDEAD);
  return error;
}

inline void observe_unlock(Subject subject) {
  if (is_observed()) [[unlikely]] {
    events::before_release({.lock = subject});
  }
}

inline void observe_destroy(Subject subject) {
  if (is_observed()) [[unlikely]] {
    events::destroy(subject);
  }
}

}  // namespace mw
