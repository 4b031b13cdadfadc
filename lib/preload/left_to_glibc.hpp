// Calls on the locks that stay glibc's, and what the diagnostics learn of them.
//
// Each call that can sleep is noted in a thread-local variable, for `markword dump`. That is all,
// unless waits are being recorded. Then a lock is tried first, and only a call that has to wait is
// reported.
#pragma once

#include <pthread.h>

#include <utility>

#include "lib/observe/glibc_waits.hpp"

namespace mw::glibc {

inline constinit thread_local GlibcCall t_call{};

// Set at start-up, and never in a copy of the interposer that passes its calls to another.
inline constinit bool g_may_report_waits = false;

inline bool reports_waits() { return profile::is_recording() && load_hint(g_may_report_waits); }

// The word is then 2, or has its top bit set in a robust or priority-inheriting mutex. Elsewhere in
// those it has the holder's id, and in a priority-protected one the ceiling.
inline bool has_sleepers(const pthread_mutex_t* mutex) {
  constexpr int kBelowCeiling = (1 << 19) - 1;
  const int word = shared(mutex->__data.__lock).load(kRelaxed);
  return word < 0 || (word & kBelowCeiling) == 2;
}

// A guess at glibc's fields, as the next one is. A wrong one costs a profile the wakers.
inline bool semaphore_has_sleepers(const void* semaphore) {
  return load_hint(static_cast<const int*>(semaphore)[1]) != 0;
}

// Whether it is process-shared and has sleepers: a guess at glibc's fields. A wrong one costs a
// profile the holders that are in other processes.
inline bool has_sleepers_anywhere(Subject lock) {
  constexpr int kShared = 128;
  const auto* words = static_cast<const int*>(lock.object);
  switch (lock.type) {
    case LockType::mutex:  // These two are reported only if they have sleepers.
      return (static_cast<const pthread_mutex_t*>(lock.object)->__data.__kind & kShared) != 0;
    case LockType::rwlock:
      return static_cast<const pthread_rwlock_t*>(lock.object)->__data.__shared != 0;
    case LockType::semaphore:
    case LockType::semaphore_lock:
      return semaphore_has_sleepers(lock.object) && words[2] == kShared;
    default:
      return false;
  }
}

template <class Call>
int call_through(const void* call) {
  return (*static_cast<const Call*>(call))();
}

// Each of the functions that these are handed returns 0 if it succeeds.

template <class Call>
[[gnu::always_inline]] inline int while_noted(const void*& note, const void* object, Call call) {
  const void* outer = std::exchange(note, object);  // A signal handler can lock during a wait.
  const int error = call();
  note = outer;
  return error;
}

template <class Wait>
int report_wait(Blocker on, Wait wait) {
  return events::wait_in_glibc(on, call_through<Wait>, &wait);
}

template <class Release>
int report_release(Subject lock, Release release) {
  if (events::is_awaited(lock.object)) {
    return events::release_in_glibc(lock, call_through<Release>, &release);
  }
  const bool wakes_others = has_sleepers_anywhere(lock);
  const int error = release();
  if (wakes_others) {
    events::released_to_others(lock);
  }
  return error;
}

}  // namespace mw::glibc
