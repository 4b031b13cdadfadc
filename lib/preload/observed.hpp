// Reports each call on a pthread lock, if an observer has asked for them all. No thread is then
// ready for the fast paths, so every call comes this way.
#pragma once

#include <cerrno>

#include "lib/bias/shared_memory.hpp"
#include "lib/observe/events.hpp"
#include "lib/preload/ready.hpp"

namespace mw {

// A task that shares its creator's variables would be taken for that thread.
inline bool is_observed() { return events::hears_every_call() && !t_never_ready; }

inline constinit thread_local ThreadRecord* t_observed = nullptr;

// What t_ready would be. With it, a call that has been reported can still use a bias.
inline ThreadRecord* observed_record() {
  if (t_observed == nullptr && glibc::is_replaced()) [[unlikely]] {
    t_observed = &record_for_observed_paths();
  }
  return t_observed;
}

// A lock that is marked as process-shared may still lie in private memory. Robust ones often do.
inline LockTraits sharing_of(const void* lock, bool is_marked) {
  return trait_if(is_marked && may_be_shared(lock), kProcessShared);
}

// With no deadline a call only tries.
inline bool may_give_up(const Deadline* deadline) {
  return deadline == nullptr || deadline->time != nullptr;
}

// `lock` returns 0 or an errno value, and so does this.
template <class Call>
[[gnu::always_inline]] inline int observe_lock(const Access& access, Call lock) {
  events::tell_of_call(&Observer::before_acquire, access);
  const int error = lock();
  events::tell_of_call(&Observer::after_acquire, access, error == 0 || error == EOWNERDEAD);
  return error;
}

inline void observe_init(Subject object) {
  if (is_observed()) [[unlikely]] {
    events::tell_of_call(&Observer::on_init, object);
  }
}

inline void observe_destroy(const Access& access, bool is_held, bool succeeds) {
  if (is_held) {
    events::tell_of_call(&Observer::on_destroy_held, access, succeeds);
  }
  if (succeeds) {
    events::tell_of_call(&Observer::on_destroy, access);
  }
}

}  // namespace mw
