// pthread_mutex_*, and C11's mtx_*.
#include "lib/preload/mutex.hpp"

#include <linux/futex.h>

#include "lib/observe/counters.hpp"
#include "lib/preload/c11.hpp"
#include "lib/preload/export.hpp"
#include "lib/preload/left_to_glibc.hpp"
#include "lib/preload/metered.hpp"
#include "lib/preload/timed_calls.hpp"

namespace mw {

namespace {

[[gnu::always_inline]] inline int wait_in_glibc(pthread_mutex_t* mutex, const Deadline* deadline) {
  if (deadline->time == nullptr) {
    return glibc::pthread_mutex_lock(mutex);
  }
  return deadline->clock == CLOCK_REALTIME
             ? glibc::pthread_mutex_timedlock(mutex, deadline->time)
             : glibc::pthread_mutex_clocklock(mutex, deadline->clock, deadline->time);
}

// A robust mutex is only looked at: glibc's try leaves one that cannot be recovered locked.
[[gnu::noinline]] int lock_and_report(pthread_mutex_t* mutex, const Deadline* deadline) {
  const auto wait = [=] { return wait_in_glibc(mutex, deadline); };
  const int error = (mutex->__data.__kind & kRobustKind) == 0 ? glibc::pthread_mutex_trylock(mutex)
                    : shared(mutex->__data.__lock).load(kRelaxed) == 0 ? wait()
                                                                       : EBUSY;
  return error == EBUSY ? glibc::report_wait({mutex, BlockKind::enter_mutex}, wait) : error;
}

[[gnu::noinline]] int unlock_and_report(pthread_mutex_t* mutex) {
  const auto unlock = [=] { return glibc::pthread_mutex_unlock(mutex); };
  return glibc::has_sleepers(mutex) ? glibc::report_release({mutex, LockType::mutex}, unlock)
                                    : unlock();
}

[[gnu::noinline]] int lock_in_glibc(pthread_mutex_t* mutex, const Deadline* deadline) {
  if (deadline == nullptr) {
    return glibc::pthread_mutex_trylock(mutex);
  }
  return glibc::while_noted(glibc::t_call.mutex, mutex, [=] {
    return glibc::reports_waits() || is_observed() ? lock_and_report(mutex, deadline)
                                                   : wait_in_glibc(mutex, deadline);
  });
}

int unlock_in_glibc(pthread_mutex_t* mutex) {
  return glibc::reports_waits() ? unlock_and_report(mutex) : glibc::pthread_mutex_unlock(mutex);
}

Mutex::Caller caller_of(const pthread_mutex_t* mutex, ThreadRecord* self = t_ready) {
  return {self, &glibc::thread_id(), mutex->__data.__kind & Mutex::kType};
}

int lock_unmetered(pthread_mutex_t* mutex, const Deadline* deadline) {
  if (!is_plain(mutex) || !get_ready()) {
    return lock_in_glibc(mutex, deadline);
  }
  return as_ours(mutex).lock(caller_of(mutex), deadline);
}

bool is_held_once(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & Mutex::kType) != PTHREAD_MUTEX_RECURSIVE ||
         shared(mutex->__data.__count).load(kRelaxed) <= 1;  // Only a holder needs it right.
}

[[gnu::noinline]] int lock_unobserved(pthread_mutex_t* mutex, const Deadline* deadline) {
  return meter_lock(
      {mutex, LockType::mutex}, [=] { return lock_unmetered(mutex, deadline); },
      [=] { return is_held_once(mutex); });
}

[[gnu::noinline]] int unlock_unobserved(pthread_mutex_t* mutex) {
  meter_unlock(is_held_once(mutex) ? mutex : nullptr);
  return is_plain(mutex) && get_ready() ? as_ours(mutex).unlock(caller_of(mutex))
                                        : unlock_in_glibc(mutex);
}

constexpr int kDestroyed = -1;  // glibc's __kind.

[[gnu::always_inline]] inline int init_mutex(pthread_mutex_t* mutex,
                                             const pthread_mutexattr_t* attributes) {
  note_made(mutex, __builtin_return_address(0));
  observe_init({mutex, LockType::mutex});
  if (attributes == nullptr && glibc::is_replaced()) {
    *mutex = pthread_mutex_t{};
    return 0;
  }
  const int error = glibc::pthread_mutex_init(mutex, attributes);
  if (error == 0 && !is_plain(mutex)) {
    count(Counter::left_to_glibc);
  }
  return error;
}

// glibc destroys a robust mutex whoever holds it. A dead holder's id has left the word.
[[gnu::noinline]] void observe_mutex_destroy(pthread_mutex_t* mutex) {
  const auto& data = mutex->__data;
  const bool is_robust = (data.__kind & kRobustKind) != 0;
  const int holder = is_robust ? shared(data.__lock).load(kRelaxed) & FUTEX_TID_MASK
                               : shared(data.__owner).load(kRelaxed);
  observe_destroy(access_to(mutex, CallSite::here()), holder != 0,
                  is_robust || shared(data.__nusers).load(kRelaxed) == 0);
}

int destroy_mutex(pthread_mutex_t* mutex) {
  if (is_observed()) [[unlikely]] {
    observe_mutex_destroy(mutex);
  }
  note_destroyed(mutex);
  if (!glibc::is_replaced() || !is_plain(mutex)) {
    return glibc::pthread_mutex_destroy(mutex);
  }
  if (shared(mutex->__data.__nusers).load(kRelaxed) != 0) {
    return EBUSY;
  }
  as_ours(mutex).retire();
  mutex->__data.__kind = kDestroyed;
  return 0;
}

int lock_by(pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  const Deadline deadline{time, clock};
  return Deadline::supports(clock) ? lock_mutex(mutex, &deadline) : EINVAL;
}

[[gnu::noinline]] int lock_any_observed(pthread_mutex_t* mutex, const Deadline* deadline) {
  Access access = access_to(mutex, CallSite::here());
  access.may_give_up = may_give_up(deadline);
  return observe_lock(access, [=] { return lock_unheard(mutex, deadline); });
}

[[gnu::noinline]] int unlock_any_observed(pthread_mutex_t* mutex) {
  events::tell_of_call(&Observer::before_release, access_to(mutex, CallSite::here()));
  return unlock_unheard(mutex);
}

template <int kType>
[[gnu::noinline]] int lock_common_observed(pthread_mutex_t* mutex, const Deadline* deadline) {
  Access access = access_to(mutex, kType, /*is_ours=*/true, CallSite::here());
  access.may_give_up = may_give_up(deadline);
  return observe_lock(
      access, [=]() __attribute__((always_inline)) {
        return as_ours(mutex).lock({t_observed, &glibc::thread_id(), kType}, deadline);
      });
}

template <int kType>
[[gnu::noinline]] int unlock_common_observed(pthread_mutex_t* mutex) {
  events::tell_of_call(&Observer::before_release,
                       access_to(mutex, kType, /*is_ours=*/true, CallSite::here()));
  return as_ours(mutex).unlock({t_observed, &glibc::thread_id(), kType});
}

// Here too the two common types have paths of their own. This is -1 if they do not apply.
int common_type_of(const pthread_mutex_t* mutex) {
  return t_observed != nullptr && is_plain(mutex) ? mutex->__data.__kind & Mutex::kType : -1;
}

[[gnu::always_inline]] inline int lock_observed(pthread_mutex_t* mutex, const Deadline* deadline) {
  const int type = common_type_of(mutex);
  return type == PTHREAD_MUTEX_NORMAL ? lock_common_observed<PTHREAD_MUTEX_NORMAL>(mutex, deadline)
         : type == PTHREAD_MUTEX_RECURSIVE
             ? lock_common_observed<PTHREAD_MUTEX_RECURSIVE>(mutex, deadline)
             : lock_any_observed(mutex, deadline);
}

[[gnu::always_inline]] inline int unlock_observed(pthread_mutex_t* mutex) {
  const int type = common_type_of(mutex);
  return type == PTHREAD_MUTEX_NORMAL      ? unlock_common_observed<PTHREAD_MUTEX_NORMAL>(mutex)
         : type == PTHREAD_MUTEX_RECURSIVE ? unlock_common_observed<PTHREAD_MUTEX_RECURSIVE>(mutex)
                                           : unlock_any_observed(mutex);
}

}  // namespace

int lock_any_mutex(pthread_mutex_t* mutex, const Deadline* deadline) {
  return is_observed()               ? lock_observed(mutex, deadline)
         : glibc::keeps_every_lock() ? lock_in_glibc(mutex, deadline)
                                     : lock_unobserved(mutex, deadline);
}

int unlock_any_mutex(pthread_mutex_t* mutex) {
  return is_observed()               ? unlock_observed(mutex)
         : glibc::keeps_every_lock() ? unlock_in_glibc(mutex)
                                     : unlock_unobserved(mutex);
}

int lock_unheard(pthread_mutex_t* mutex, const Deadline* deadline) {
  ThreadRecord* self = observed_record();
  return self != nullptr && is_plain(mutex) ? as_ours(mutex).lock(caller_of(mutex, self), deadline)
                                            : lock_in_glibc(mutex, deadline);
}

int unlock_unheard(pthread_mutex_t* mutex) {
  ThreadRecord* self = observed_record();
  return self != nullptr && is_plain(mutex) ? as_ours(mutex).unlock(caller_of(mutex, self))
                                            : unlock_in_glibc(mutex);
}

MW_INTERPOSE(pthread_mutex_init)(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
  return init_mutex(mutex, attributes);
}

MW_INTERPOSE(pthread_mutex_destroy)(pthread_mutex_t* mutex) { return destroy_mutex(mutex); }

MW_INTERPOSE_FLAT(pthread_mutex_lock)(pthread_mutex_t* mutex) {
  return lock_mutex(mutex, &kNoDeadline);
}

MW_INTERPOSE_FLAT(pthread_mutex_trylock)(pthread_mutex_t* mutex) {
  return lock_mutex(mutex, nullptr);
}

int straight::pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) {
  return lock_by(mutex, CLOCK_REALTIME, time);
}

int straight::pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t id, const timespec* time) {
  return lock_by(mutex, id, time);
}

MW_INTERPOSE_FLAT(pthread_mutex_unlock)(pthread_mutex_t* mutex) { return unlock_mutex(mutex); }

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
  pthread_mutexattr_t attributes{};
  if (recursive) {
    glibc::pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  }
  return c11_result(init_mutex(posix(mutex), recursive ? &attributes : nullptr));
}

MW_INTERPOSE_AS(void, mtx_destroy)(mtx_t* mutex) { destroy_mutex(posix(mutex)); }

MW_INTERPOSE_FLAT(mtx_lock)(mtx_t* mutex) {
  return c11_result(lock_mutex(posix(mutex), &kNoDeadline));
}

MW_INTERPOSE(mtx_trylock)(mtx_t* mutex) { return c11_result(lock_mutex(posix(mutex), nullptr)); }

int straight::mtx_timedlock(mtx_t* mutex, const timespec* time) {
  return c11_result(lock_by(posix(mutex), CLOCK_REALTIME, time));
}

MW_INTERPOSE_FLAT(mtx_unlock)(mtx_t* mutex) { return c11_result(unlock_mutex(posix(mutex))); }

}  // namespace mw
