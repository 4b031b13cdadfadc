// The exported calls of the read-write lock: they check arguments, tell observers, and call the
// core.
#include <markword/rwlock.h>

#include <cerrno>

#include "lib/api/first_copy.hpp"
#include "lib/observe/events.hpp"
#include "lib/observe/meter.hpp"
#include "lib/rwlock/owned_rwlock.hpp"

namespace mw::rw {
namespace {

static_assert(sizeof(mw_rwlock_t) == sizeof(OwnedRwLock));

OwnedRwLock& core_of(mw_rwlock_t* lock) { return *reinterpret_cast<OwnedRwLock*>(lock); }

// Null while every call is observed, or a profile is recorded.
[[gnu::always_inline]] inline ThreadRecord* unobserved_self() {
  return static_cast<ThreadRecord*>(mw_internal_self());
}

Access access_to(OwnedRwLock& lock, RwMode mode, const CallSite& site) {
  return {.lock = {&lock, LockType::rwlock},
          .shared = mode == RwMode::read,
          .traits = kChecksOwner | kPrefersWriters,
          .spare = lock.spare(),
          .site = site};
}

int lock_and_meter(OwnedRwLock& lock, RwMode mode, bool published, const Deadline* deadline) {
  ThreadRecord& self = current_thread();
  const Subject subject{&lock, LockType::rwlock};
  const bool is_sample = !self.skips_metering(&lock) && meter::before_sample(self, subject);
  const bool is_nested = is_sample && lock.is_held_by(self, mode);
  const int error = lock.lock(self, mode, published, deadline);
  if (is_sample && error == 0) {
    meter::after_sample(subject, !is_nested);
  }
  return error;
}

// The exported calls end in a jump to this or to finish_unlock, so these find the program's frame.
[[gnu::noinline]] int finish_lock(OwnedRwLock& lock, RwMode mode, bool published, bool waits,
                                  Deadline deadline) {
  const Deadline* limit = waits ? &deadline : nullptr;
  if (!events::hears_every_call()) [[likely]] {
    return lock_and_meter(lock, mode, published, limit);
  }
  Access access = access_to(lock, mode, CallSite::here());
  ThreadRecord& self = current_thread();
  const bool reads_again = mode == RwMode::read && lock.is_held_by(self, mode);  // It cannot block.
  access.may_give_up = !waits || deadline.time != nullptr || reads_again;
  events::tell_of_call(&Observer::before_acquire, access);
  const int error = lock.lock(self, mode, published, limit);
  events::tell_of_call(&Observer::after_acquire, access, error == 0);
  return error;
}

[[gnu::noinline]] int finish_unlock(OwnedRwLock& lock, RwMode mode) {
  ThreadRecord& self = current_thread();
  const bool is_held = lock.is_held_by(self, mode);
  if (events::hears_every_call()) [[unlikely]] {
    events::tell_of_call(is_held ? &Observer::before_release : &Observer::on_refused_release,
                         access_to(lock, mode, CallSite::here()));
  }
  if (!is_held) {
    return EPERM;
  }
  meter::before_release(&lock);
  return lock.unlock(self, mode);
}

[[gnu::always_inline]] inline int take(mw_rwlock_t* handle, RwMode mode, bool waits,
                                       Deadline deadline = {}) {
  OwnedRwLock& lock = core_of(handle);
  ThreadRecord* self = unobserved_self();
  bool published = false;
  return self != nullptr && self->detour == ThreadRecord::kNoDetour &&
                 lock.fast_lock(*self, mode, published)
             ? 0
             : finish_lock(lock, mode, published, waits, deadline);
}

[[gnu::always_inline]] inline int take_until(mw_rwlock_t* lock, RwMode mode, Deadline deadline) {
  const bool usable =
      Deadline::supports(deadline.clock) && deadline.time != nullptr && deadline.is_valid();
  return usable ? take(lock, mode, /*waits=*/true, deadline) : EINVAL;
}

[[gnu::always_inline]] inline int release(mw_rwlock_t* handle, RwMode mode) {
  OwnedRwLock& lock = core_of(handle);
  ThreadRecord* self = unobserved_self();
  return self != nullptr && lock.is_latest_hold(*self, mode) ? lock.unlock(*self, mode)
                                                             : finish_unlock(lock, mode);
}

bool holds(const mw_rwlock_t* lock, RwMode mode) {
  const ThreadRecord* self = attached_thread();
  return self != nullptr && reinterpret_cast<const OwnedRwLock*>(lock)->is_held_by(*self, mode);
}

}  // namespace
}  // namespace mw::rw

using namespace mw;

int mw_read_lock(mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_read_lock, lock)
  return rw::take(lock, RwMode::read, /*waits=*/true);
}

int mw_try_read_lock(mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_try_read_lock, lock)
  return rw::take(lock, RwMode::read, /*waits=*/false);
}

int mw_read_lock_until(mw_rwlock_t* lock, clockid_t clock, const timespec* deadline) {
  MW_PASS_TO_FIRST_COPY(mw_read_lock_until, lock, clock, deadline)
  return rw::take_until(lock, RwMode::read, {deadline, clock});
}

int mw_read_unlock(mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_read_unlock, lock)
  return rw::release(lock, RwMode::read);
}

int mw_write_lock(mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_write_lock, lock)
  return rw::take(lock, RwMode::write, /*waits=*/true);
}

int mw_try_write_lock(mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_try_write_lock, lock)
  return rw::take(lock, RwMode::write, /*waits=*/false);
}

int mw_write_lock_until(mw_rwlock_t* lock, clockid_t clock, const timespec* deadline) {
  MW_PASS_TO_FIRST_COPY(mw_write_lock_until, lock, clock, deadline)
  return rw::take_until(lock, RwMode::write, {deadline, clock});
}

int mw_write_unlock(mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_write_unlock, lock)
  return rw::release(lock, RwMode::write);
}

int mw_rwlock_destroy(mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_rwlock_destroy, lock)
  const Access access = rw::access_to(rw::core_of(lock), RwMode::write, CallSite::here());
  if (!rw::core_of(lock).is_idle()) {
    events::tell_of_call(&Observer::on_destroy_held, access, false);
    return EBUSY;
  }
  events::tell_of_call(&Observer::on_destroy, access);
  return 0;
}

void mw_assert_read_locked(const mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_assert_read_locked, lock)
  if (!rw::holds(lock, RwMode::read) && !rw::holds(lock, RwMode::write)) {
    mw_internal_stop_v1("assertion failed: this thread does not hold the read-write lock");
  }
}

void mw_assert_write_locked(const mw_rwlock_t* lock) {
  MW_PASS_TO_FIRST_COPY(mw_assert_write_locked, lock)
  if (!rw::holds(lock, RwMode::write)) {
    mw_internal_stop_v1("assertion failed: this thread does not hold the lock for writing");
  }
}
