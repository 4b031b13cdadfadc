// pthread_mutex_*, and C11's mtx_*.
#include "lib/preload/mutex.hpp"

#include "lib/observe/counters.hpp"
#include "lib/preload/c11.hpp"
#include "lib/preload/export.hpp"

namespace mw {

Lock Mutex::core() const {
  static_assert(static_cast<int>(LockKind::recursive) == PTHREAD_MUTEX_RECURSIVE &&
                static_cast<int>(LockKind::errorcheck) == PTHREAD_MUTEX_ERRORCHECK);
  const int type = glibc_kind() & kType;
  return {word(), type == PTHREAD_MUTEX_ADAPTIVE_NP ? LockKind::normal : LockKind(type)};
}

int Mutex::init(const pthread_mutexattr_t* attributes) const {
  if (attributes == nullptr) {
    *mutex_ = pthread_mutex_t{};
    return 0;
  }
  const int error = glibc::pthread_mutex_init(mutex_, attributes);
  if (error == 0 && !is_ours()) {
    count(Counter::left_to_glibc);
  }
  return error;
}

int Mutex::destroy() const {
  if (!is_ours()) {
    return glibc::pthread_mutex_destroy(mutex_);
  }
  const bool plain = core().load().is_unlocked();
  if (shared(waiters()).load() != 0 || (!plain && is_held(core()))) {
    return EBUSY;
  }
  if (!plain) {
    reset(core());
  }
  mutex_->__data.__kind = kDestroyed;
  return 0;
}

// A waiter that wakes takes the bridge without the mark word, so a fork can leave it taken even
// though the forking thread held the mutex.
void Mutex::take_bridge() const {
  const uint32_t generation = current_fork_generation();
  if (shared(bridge_generation()).exchange(generation) != generation) {
    mutex_->__data.__owner = 0;
    mutex_->__data.__count = 0;
    shared(mutex_->__data.__lock).store(0);
  }
  glibc::pthread_mutex_lock(mutex_);
}

int Mutex::lock_in_glibc(pthread_mutex_t* mutex, const Deadline* deadline) {
  if (deadline == nullptr) {
    return glibc::pthread_mutex_trylock(mutex);
  }
  return deadline->time == nullptr
             ? glibc::pthread_mutex_lock(mutex)
             : glibc::pthread_mutex_clocklock(mutex, deadline->clock, deadline->time);
}

int Mutex::finish_lock(pthread_mutex_t* mutex, mw_internal_entry entry, const Deadline* deadline) {
  const Mutex self(mutex);
  if (entry != MW_INTERNAL_ENTERED) {
    const bool published = entry == MW_INTERNAL_PUBLISHED;
    const int error = deadline != nullptr ? enter_slow(self.core(), published, *deadline)
                                          : try_enter_slow(self.core(), published);
    if (error != 0) {
      return error;
    }
  }
  if (self.bridge_is_taken()) {
    self.take_bridge();
    glibc::pthread_mutex_unlock(mutex);
  }
  return 0;
}

int Mutex::finish_unlock(pthread_mutex_t* mutex) {
  const Mutex self(mutex);
  return self.is_ours() ? exit_slow(self.core()) : glibc::pthread_mutex_unlock(mutex);
}

namespace {

int lock_by(pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  const Deadline deadline{time, clock};
  return Deadline::supports(clock) ? Mutex(mutex).lock(&deadline) : EINVAL;
}

}  // namespace

MW_INTERPOSE(pthread_mutex_init)(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
  return Mutex(mutex).init(attributes);
}

MW_INTERPOSE(pthread_mutex_destroy)(pthread_mutex_t* mutex) { return Mutex(mutex).destroy(); }

MW_INTERPOSE(pthread_mutex_lock)(pthread_mutex_t* mutex) {
  return Mutex(mutex).lock(&Mutex::kNever);
}

MW_INTERPOSE(pthread_mutex_trylock)(pthread_mutex_t* mutex) { return Mutex(mutex).lock(nullptr); }

MW_INTERPOSE(pthread_mutex_timedlock)(pthread_mutex_t* mutex, const timespec* time) {
  return lock_by(mutex, CLOCK_REALTIME, time);
}

MW_INTERPOSE(pthread_mutex_clocklock)(pthread_mutex_t* mutex, clockid_t id, const timespec* time) {
  return lock_by(mutex, id, time);
}

MW_INTERPOSE(pthread_mutex_unlock)(pthread_mutex_t* mutex) { return Mutex(mutex).unlock(); }

// glibc refuses these three on any mutex of ours, after reading nothing but its kind.
MW_INTERPOSE(pthread_mutex_consistent)(pthread_mutex_t* mutex) {
  return glibc::pthread_mutex_consistent(mutex);
}

MW_INTERPOSE(pthread_mutex_getprioceiling)(const pthread_mutex_t* mutex, int* ceiling) {
  return glibc::pthread_mutex_getprioceiling(mutex, ceiling);
}

MW_INTERPOSE(pthread_mutex_setprioceiling)(pthread_mutex_t* mutex, int ceiling, int* old) {
  return glibc::pthread_mutex_setprioceiling(mutex, ceiling, old);
}

MW_INTERPOSE(mtx_init)(mtx_t* mutex, int type) {
  const bool recursive = type == (mtx_plain | mtx_recursive) || type == (mtx_timed | mtx_recursive);
  *posix(mutex) = pthread_mutex_t{};
  posix(mutex)->__data.__kind = recursive ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_NORMAL;
  return c11_result(0);
}

MW_INTERPOSE_AS(void, mtx_destroy)(mtx_t* mutex) {
  static_cast<void>(Mutex(posix(mutex)).destroy());
}

MW_INTERPOSE(mtx_lock)(mtx_t* mutex) {
  return c11_result(Mutex(posix(mutex)).lock(&Mutex::kNever));
}

MW_INTERPOSE(mtx_trylock)(mtx_t* mutex) { return c11_result(Mutex(posix(mutex)).lock(nullptr)); }

MW_INTERPOSE(mtx_timedlock)(mtx_t* mutex, const timespec* time) {
  return c11_result(lock_by(posix(mutex), CLOCK_REALTIME, time));
}

MW_INTERPOSE(mtx_unlock)(mtx_t* mutex) { return c11_result(Mutex(posix(mutex)).unlock()); }

}  // namespace mw
