// Sends each call on a pthread_mutex_t to our Mutex or to glibc.
#pragma once

#include "lib/mutex/mutex.hpp"
#include "lib/preload/glibc.hpp"

namespace mw {

// Of glibc's __kind. It sets one to mark a type as chosen on purpose.
inline constexpr int kElisionBits = 256 | 512;

// False for the kinds that stay glibc's, and for a destroyed mutex. A misaligned one stays too: its
// word could span two cache lines, where a CAS locks the bus or traps.
inline bool is_plain(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & ~(Mutex::kType | kElisionBits)) == 0 &&
         reinterpret_cast<uintptr_t>(mutex) % alignof(Mutex) == 0;
}

inline Mutex& as_ours(pthread_mutex_t* mutex) { return *reinterpret_cast<Mutex*>(mutex); }

// With no deadline it only tries.
int lock_in_glibc(pthread_mutex_t* mutex, const Deadline* deadline);

[[gnu::always_inline]] inline int lock_mutex(pthread_mutex_t* mutex, const Deadline* deadline) {
  if (!glibc::is_replaced() || !is_plain(mutex)) [[unlikely]] {
    return lock_in_glibc(mutex, deadline);
  }
  return as_ours(mutex).lock(
      inlined_self(), [] { return glibc::thread_id(); }, deadline);
}

[[gnu::always_inline]] inline int unlock_mutex(pthread_mutex_t* mutex) {
  if (!glibc::is_replaced() || !is_plain(mutex)) [[unlikely]] {
    return glibc::pthread_mutex_unlock(mutex);
  }
  return as_ours(mutex).unlock(inlined_self(), glibc::thread_id());
}

}  // namespace mw
