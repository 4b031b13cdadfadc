// pthread_rwlock_*. The RwLock lies before glibc's fields for sharing and for the preference.
#include "lib/rwlock/rwlock.hpp"

#include <cerrno>
#include <cstddef>

#include "lib/preload/export.hpp"
#include "lib/preload/glibc.hpp"

namespace mw {
namespace {

static_assert(sizeof(RwLock) <= offsetof(pthread_rwlock_t, __data.__shared));
static_assert(static_cast<int>(Preference::writers) == PTHREAD_RWLOCK_PREFER_WRITER_NP &&
              static_cast<int>(Preference::writers_strictly) ==
                  PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);

bool is_ours(const pthread_rwlock_t* lock) {
  return glibc::is_replaced() && lock->__data.__shared == 0;
}
RwLock& core(pthread_rwlock_t* lock) { return *reinterpret_cast<RwLock*>(lock); }
Preference preference_of(const pthread_rwlock_t* lock) { return Preference(lock->__data.__flags); }

[[gnu::always_inline]] inline int read_lock(pthread_rwlock_t* lock, const Deadline* deadline) {
  bool published = false;
  return core(lock).fast_read_lock(inlined_self(), published)
             ? 0
             : core(lock).read_lock(preference_of(lock), published, deadline);
}

[[gnu::always_inline]] inline int write_lock(pthread_rwlock_t* lock, const Deadline* deadline) {
  return core(lock).fast_write_lock(inlined_self())
             ? 0
             : core(lock).write_lock(preference_of(lock), deadline);
}

// Unlike a mutex, it rejects a bad deadline even when it is free.
int lock_by(pthread_rwlock_t* lock, bool writing, clockid_t clock, const timespec* time) {
  if (!is_ours(lock) && clock == CLOCK_REALTIME) {
    return writing ? glibc::pthread_rwlock_timedwrlock(lock, time)
                   : glibc::pthread_rwlock_timedrdlock(lock, time);
  }
  if (!is_ours(lock)) {
    return writing ? glibc::pthread_rwlock_clockwrlock(lock, clock, time)
                   : glibc::pthread_rwlock_clockrdlock(lock, clock, time);
  }
  const Deadline deadline{time, clock};
  if (!Deadline::supports(clock) || !deadline.is_valid()) {
    return EINVAL;
  }
  return writing ? write_lock(lock, &deadline) : read_lock(lock, &deadline);
}

}  // namespace

MW_INTERPOSE(pthread_rwlock_init)(pthread_rwlock_t* lock, const pthread_rwlockattr_t* attributes) {
  const int error = glibc::pthread_rwlock_init(lock, attributes);
  if (error == 0 && !is_ours(lock)) {
    count(Counter::left_to_glibc);
  }
  return error;
}

MW_INTERPOSE(pthread_rwlock_destroy)(pthread_rwlock_t* lock) {
  return is_ours(lock) ? 0 : glibc::pthread_rwlock_destroy(lock);
}

MW_INTERPOSE(pthread_rwlock_rdlock)(pthread_rwlock_t* lock) {
  return is_ours(lock) ? read_lock(lock, &kNoDeadline) : glibc::pthread_rwlock_rdlock(lock);
}

MW_INTERPOSE(pthread_rwlock_tryrdlock)(pthread_rwlock_t* lock) {
  return is_ours(lock) ? read_lock(lock, nullptr) : glibc::pthread_rwlock_tryrdlock(lock);
}

MW_INTERPOSE(pthread_rwlock_timedrdlock)(pthread_rwlock_t* lock, const timespec* time) {
  return lock_by(lock, false, CLOCK_REALTIME, time);
}

MW_INTERPOSE(pthread_rwlock_clockrdlock)
(pthread_rwlock_t* lock, clockid_t clock, const timespec* time) {
  return lock_by(lock, false, clock, time);
}

MW_INTERPOSE(pthread_rwlock_wrlock)(pthread_rwlock_t* lock) {
  return is_ours(lock) ? write_lock(lock, &kNoDeadline) : glibc::pthread_rwlock_wrlock(lock);
}

MW_INTERPOSE(pthread_rwlock_trywrlock)(pthread_rwlock_t* lock) {
  return is_ours(lock) ? write_lock(lock, nullptr) : glibc::pthread_rwlock_trywrlock(lock);
}

MW_INTERPOSE(pthread_rwlock_timedwrlock)(pthread_rwlock_t* lock, const timespec* time) {
  return lock_by(lock, true, CLOCK_REALTIME, time);
}

MW_INTERPOSE(pthread_rwlock_clockwrlock)
(pthread_rwlock_t* lock, clockid_t clock, const timespec* time) {
  return lock_by(lock, true, clock, time);
}

MW_INTERPOSE(pthread_rwlock_unlock)(pthread_rwlock_t* lock) {
  if (!is_ours(lock)) [[unlikely]] {
    return glibc::pthread_rwlock_unlock(lock);
  }
  return core(lock).fast_unlock(inlined_self()) ? 0 : core(lock).unlock(preference_of(lock));
}

}  // namespace mw
