// pthread_rwlock_*. The RwLock lies around glibc's fields for sharing and for the preference.
#include "lib/rwlock/rwlock.hpp"

#include <cerrno>
#include <cstddef>

#include "lib/observe/counters.hpp"
#include "lib/preload/export.hpp"
#include "lib/preload/left_to_glibc.hpp"
#include "lib/preload/metered.hpp"
#include "lib/preload/observed.hpp"
#include "lib/preload/timed_calls.hpp"

namespace mw {
namespace {

static_assert(offsetof(pthread_rwlock_t, __data.__shared) == RwLock::kGlibcSharedAt &&
              sizeof(RwLock) <= offsetof(pthread_rwlock_t, __data.__flags));
static_assert(static_cast<int>(Preference::writers) == PTHREAD_RWLOCK_PREFER_WRITER_NP &&
              static_cast<int>(Preference::writers_strictly) ==
                  PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);

// A misaligned one stays glibc's, whose words are half as wide: a CAS on ours could trap.
bool is_plain(const pthread_rwlock_t* lock) {
  return lock->__data.__shared == 0 && reinterpret_cast<uintptr_t>(lock) % alignof(RwLock) == 0;
}

bool is_ours(const pthread_rwlock_t* lock) { return is_plain(lock) && get_ready(); }
RwLock& core(pthread_rwlock_t* lock) { return *reinterpret_cast<RwLock*>(lock); }
Preference preference_of(const pthread_rwlock_t* lock) { return Preference(lock->__data.__flags); }

// Null if the fast paths do not apply.
[[gnu::always_inline]] inline ThreadRecord* ready_for(const pthread_rwlock_t* lock) {
  ThreadRecord* self = t_ready;
  return self != nullptr && self->skips_metering(lock) && lock->__data.__shared == 0 ? self
                                                                                     : nullptr;
}

template <class Call>
int metered(const pthread_rwlock_t* lock, Call call) {
  return meter_lock({lock, LockType::rwlock}, call, [] { return true; });
}

[[gnu::always_inline]] inline int wait_in_glibc(pthread_rwlock_t* lock, bool writing,
                                                const Deadline* deadline) {
  if (deadline->time == nullptr) {
    return (writing ? glibc::pthread_rwlock_wrlock : glibc::pthread_rwlock_rdlock)(lock);
  }
  return deadline->clock == CLOCK_REALTIME
             ? (writing ? glibc::pthread_rwlock_timedwrlock : glibc::pthread_rwlock_timedrdlock)(
                   lock, deadline->time)
             : (writing ? glibc::pthread_rwlock_clockwrlock : glibc::pthread_rwlock_clockrdlock)(
                   lock, deadline->clock, deadline->time);
}

int try_in_glibc(pthread_rwlock_t* lock, bool writing) {
  return (writing ? glibc::pthread_rwlock_trywrlock : glibc::pthread_rwlock_tryrdlock)(lock);
}

[[gnu::noinline]] int lock_and_report(pthread_rwlock_t* lock, bool writing,
                                      const Deadline* deadline) {
  const int error = try_in_glibc(lock, writing);
  return error != EBUSY
             ? error
             : glibc::report_wait({lock, writing ? BlockKind::write_lock : BlockKind::read_lock},
                                  [=] { return wait_in_glibc(lock, writing, deadline); });
}

[[gnu::noinline]] int lock_in_glibc(pthread_rwlock_t* lock, bool writing,
                                    const Deadline* deadline) {
  if (deadline == nullptr) {
    return try_in_glibc(lock, writing);
  }
  return glibc::while_noted(writing ? glibc::t_call.to_write : glibc::t_call.to_read, lock, [=] {
    return glibc::reports_waits() || is_observed() ? lock_and_report(lock, writing, deadline)
                                                   : wait_in_glibc(lock, writing, deadline);
  });
}

// Only a guess at glibc's private bits. A wrong one costs a profile its holders.
bool has_sleepers(const pthread_rwlock_t* lock) {
  constexpr unsigned kFutexUsed = 2;
  constexpr unsigned kReadersWait = 4;
  const auto has = [](const unsigned& word, unsigned bit) {
    return (shared(word).load(kRelaxed) & bit) != 0;
  };
  return has(lock->__data.__wrphase_futex, kFutexUsed) ||
         has(lock->__data.__writers_futex, kFutexUsed) || has(lock->__data.__readers, kReadersWait);
}

[[gnu::noinline]] int unlock_and_report(pthread_rwlock_t* lock) {
  const auto unlock = [=] { return glibc::pthread_rwlock_unlock(lock); };
  return has_sleepers(lock) ? glibc::report_release({lock, LockType::rwlock}, unlock) : unlock();
}

int unlock_in_glibc(pthread_rwlock_t* lock) {
  return glibc::reports_waits() ? unlock_and_report(lock) : glibc::pthread_rwlock_unlock(lock);
}

[[gnu::noinline]] int finish_read_lock(pthread_rwlock_t* lock, bool published,
                                       const Deadline* deadline) {
  return metered(lock, [=] {
    return is_ours(lock) ? core(lock).read_lock(preference_of(lock), published, deadline)
                         : lock_in_glibc(lock, /*writing=*/false, deadline);
  });
}

[[gnu::noinline]] int finish_write_lock(pthread_rwlock_t* lock, const Deadline* deadline) {
  return metered(lock, [=] {
    return is_ours(lock) ? core(lock).write_lock(preference_of(lock), deadline)
                         : lock_in_glibc(lock, /*writing=*/true, deadline);
  });
}

[[gnu::noinline]] int finish_unlock(pthread_rwlock_t* lock) {
  meter_unlock(lock);
  return is_ours(lock) ? core(lock).unlock(preference_of(lock)) : unlock_in_glibc(lock);
}

// Neither glibc's lock nor ours uses the second padding.
[[gnu::always_inline]] inline Access access_to(pthread_rwlock_t* lock, const CallSite& site) {
  static_assert(sizeof(RwLock) <= offsetof(pthread_rwlock_t, __data.__pad2));
  return {.lock = {lock, LockType::rwlock},
          .traits = trait_if(preference_of(lock) == Preference::writers_strictly, kPrefersWriters) |
                    sharing_of(lock, lock->__data.__shared != 0),
          .spare = reinterpret_cast<uint32_t*>(&lock->__data.__pad2),
          .site = site};
}

[[gnu::noinline]] int lock_observed(pthread_rwlock_t* lock, bool writing,
                                    const Deadline* deadline) {
  Access access = access_to(lock, CallSite::here());
  access.may_give_up = may_give_up(deadline);
  access.shared = !writing;
  return observe_lock(access, [=] {
    ThreadRecord* self = is_plain(lock) ? observed_record() : nullptr;
    bool published = false;
    if (writing) {
      return core(lock).fast_write_lock(self, glibc::thread_id())
                 ? 0
                 : finish_write_lock(lock, deadline);
    }
    return core(lock).fast_read_lock(self, published) ? 0
                                                      : finish_read_lock(lock, published, deadline);
  });
}

[[gnu::noinline]] int unlock_observed(pthread_rwlock_t* lock) {
  events::tell_of_call(&Observer::before_release, access_to(lock, CallSite::here()));
  return core(lock).fast_unlock(observed_record(), [lock] { return is_plain(lock); })
             ? 0
             : finish_unlock(lock);
}

// Only a writer can tell whether anybody holds it.
[[gnu::noinline]] void observe_rwlock_destroy(pthread_rwlock_t* lock) {
  const bool is_held = finish_write_lock(lock, nullptr) != 0;
  if (!is_held) {
    finish_unlock(lock);
  }
  observe_destroy(access_to(lock, CallSite::here()), is_held, /*succeeds=*/true);
}

[[gnu::always_inline]] inline int read_lock(pthread_rwlock_t* lock, const Deadline* deadline) {
  bool published = false;
  return core(lock).fast_read_lock(ready_for(lock), published) ? 0
         : is_observed()             ? lock_observed(lock, /*writing=*/false, deadline)
         : glibc::keeps_every_lock() ? lock_in_glibc(lock, /*writing=*/false, deadline)
                                     : finish_read_lock(lock, published, deadline);
}

[[gnu::always_inline]] inline int write_lock(pthread_rwlock_t* lock, const Deadline* deadline) {
  return core(lock).fast_write_lock(ready_for(lock), glibc::thread_id()) ? 0
         : is_observed()             ? lock_observed(lock, /*writing=*/true, deadline)
         : glibc::keeps_every_lock() ? lock_in_glibc(lock, /*writing=*/true, deadline)
                                     : finish_write_lock(lock, deadline);
}

// Unlike a mutex, it rejects a bad deadline even when it is free.
int lock_by(pthread_rwlock_t* lock, bool writing, clockid_t clock, const timespec* time) {
  const Deadline deadline{time, clock};
  if (!Deadline::supports(clock) || !deadline.is_valid()) {
    return EINVAL;
  }
  return writing ? write_lock(lock, &deadline) : read_lock(lock, &deadline);
}

}  // namespace

MW_INTERPOSE(pthread_rwlock_init)(pthread_rwlock_t* lock, const pthread_rwlockattr_t* attributes) {
  note_made(lock, __builtin_return_address(0));
  observe_init({lock, LockType::rwlock});
  const int error = glibc::pthread_rwlock_init(lock, attributes);
  if (error == 0 && !is_ours(lock)) {
    count(Counter::left_to_glibc);
  }
  return error;
}

MW_INTERPOSE(pthread_rwlock_destroy)(pthread_rwlock_t* lock) {
  if (is_observed()) [[unlikely]] {
    observe_rwlock_destroy(lock);
  }
  note_destroyed(lock);
  return is_ours(lock) ? 0 : glibc::pthread_rwlock_destroy(lock);
}

MW_INTERPOSE(pthread_rwlock_rdlock)(pthread_rwlock_t* lock) {
  return read_lock(lock, &kNoDeadline);
}

MW_INTERPOSE(pthread_rwlock_tryrdlock)(pthread_rwlock_t* lock) { return read_lock(lock, nullptr); }

int straight::pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* time) {
  return lock_by(lock, false, CLOCK_REALTIME, time);
}

int straight::pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                                         const timespec* time) {
  return lock_by(lock, false, clock, time);
}

MW_INTERPOSE(pthread_rwlock_wrlock)(pthread_rwlock_t* lock) {
  return write_lock(lock, &kNoDeadline);
}

MW_INTERPOSE(pthread_rwlock_trywrlock)(pthread_rwlock_t* lock) { return write_lock(lock, nullptr); }

int straight::pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* time) {
  return lock_by(lock, true, CLOCK_REALTIME, time);
}

int straight::pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                                         const timespec* time) {
  return lock_by(lock, true, clock, time);
}

MW_INTERPOSE(pthread_rwlock_unlock)(pthread_rwlock_t* lock) {
  const bool done = core(lock).fast_unlock(t_ready_to_unlock, [lock] { return is_plain(lock); });
  return done                        ? 0
         : is_observed()             ? unlock_observed(lock)
         : glibc::keeps_every_lock() ? unlock_in_glibc(lock)
                                     : finish_unlock(lock);
}

}  // namespace mw
