// Takes the samples of lib/observe/meter.hpp from the pthread locks.
#pragma once

#include "lib/observe/meter.hpp"
#include "lib/preload/ready.hpp"

namespace mw {

// For a slow path. `lock` returns 0 or an errno value, and so does this.
template <class Lock, class IsOutermost>
int meter_lock(Subject subject, Lock lock, IsOutermost is_outermost) {
  const bool is_sample = (t_ready != nullptr || (get_ready() && t_ready != nullptr)) &&
                         t_ready->owes_metering() && meter::before_sample(*t_ready, subject);
  const int error = lock();
  if (is_sample && error == 0) {
    meter::after_sample(subject, is_outermost());
    t_ready_to_unlock = nullptr;
  }
  return error;
}

// Likewise. Null for an unlock that leaves the lock held.
inline void meter_unlock(const void* object) {
  if (t_ready_to_unlock == nullptr && t_ready != nullptr && !meter::before_release(object)) {
    t_ready_to_unlock = t_ready;
  }
}

inline void note_made(const void* object, const void* caller) {
  if (profile::is_recording()) [[unlikely]] {
    profile::note_lifetime(object, caller);
  }
}

inline void note_destroyed(const void* object) { note_made(object, nullptr); }

}  // namespace mw
