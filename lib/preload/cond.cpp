// pthread_cond_*, and C11's cnd_*. The Condition is the object's first word. The flags for sharing
// and for the clock stay wherever the running glibc puts them.
#include "lib/condition/condition.hpp"
#include "lib/observe/counters.hpp"
#include "lib/preload/c11.hpp"
#include "lib/preload/export.hpp"
#include "lib/preload/left_to_glibc.hpp"
#include "lib/preload/mutex.hpp"
#include "lib/preload/timed_calls.hpp"

namespace mw {
namespace {

bool is_ours(const pthread_cond_t* cond) {
  return glibc::is_replaced() && !glibc::g_facts.process_shared.is_set_in(cond);
}

Condition& condition_in(void* cond) { return *static_cast<Condition*>(cond); }

// The mutex of a wait, whoever runs it. As on glibc, a waiter counts among its users, so that it
// cannot be destroyed meanwhile. Only its owner may change that count, so the mutex orders it.
struct WaitedMutex {
  pthread_mutex_t* mutex;
  bool counted = false;

  void add_users(int change) const {
    auto users = shared(mutex->__data.__nusers);
    users.store(users.load(kRelaxed) + change, kRelaxed);
  }

  static int release(void* waited) {
    auto& self = *static_cast<WaitedMutex*>(waited);
    self.counted = shared(self.mutex->__data.__owner).load(kRelaxed) == glibc::thread_id();
    if (self.counted) {
      self.add_users(1);
    }
    return is_observed() ? unlock_unheard(self.mutex) : unlock_mutex(self.mutex);
  }

  static int reacquire(void* waited) {
    const auto& self = *static_cast<WaitedMutex*>(waited);
    const int error = is_observed() ? lock_unheard(self.mutex, &kNoDeadline)
                                    : lock_mutex(self.mutex, &kNoDeadline);
    if (self.counted && (error == 0 || error == EOWNERDEAD)) {
      self.add_users(-1);
    }
    return error;
  }
};

template <class Call>
[[gnu::noinline]] int wait_observed(const void* cond, pthread_mutex_t* mutex, bool timed,
                                    Call call) {
  ConditionWait wait{cond, access_to(mutex, CallSite::here())};
  wait.lock.may_give_up = timed;
  return events::observe_wait(wait, call);
}

[[gnu::noinline]] void report_signal(const void* cond) {
  events::tell_of_call(&Observer::before_signal, cond, CallSite::here());
}

void observe_signal(const void* cond) {
  if (is_observed()) [[unlikely]] {
    report_signal(cond);
  }
}

int wait_on(Condition& condition, pthread_mutex_t* mutex, Deadline deadline) {
  if (!deadline.is_valid()) {
    return EINVAL;
  }
  WaitedMutex waited{mutex};
  const auto wait = [&] {
    return condition.wait({WaitedMutex::release, WaitedMutex::reacquire, &waited}, deadline);
  };
  return is_observed() ? wait_observed(&condition, mutex, deadline.time != nullptr, wait) : wait();
}

// glibc's wait releases the mutex and takes it back by itself. So that release is reported just
// ahead of time, and a wait for the mutex counts as part of the wait for the signal.
template <class Function, class... Time>
int wait_in_glibc(Function& function, pthread_cond_t* cond, pthread_mutex_t* mutex,
                  Time... deadline) {
  if (glibc::is_replaced() && is_plain(mutex)) {
    as_ours(mutex).share_with_glibc();
  }
  const auto wait = [&] { return function(cond, mutex, deadline...); };
  const auto wait_and_report = [&] {
    if (glibc::has_sleepers(mutex)) {
      glibc::report_release({mutex, LockType::mutex}, [] { return 0; });
    }
    return glibc::report_wait({cond, BlockKind::condition_wait}, wait);
  };
  const auto noted = [&] {
    return glibc::while_noted(glibc::t_call.mutex, mutex, [&] {
      return glibc::while_noted(glibc::t_call.condition, cond, [&] {
        return glibc::reports_waits() ? wait_and_report() : wait();
      });
    });
  };
  return is_observed() ? wait_observed(cond, mutex, sizeof...(Time) > 0, noted) : noted();
}

int wait(pthread_cond_t* cond, pthread_mutex_t* mutex) {
  return is_ours(cond) ? wait_on(condition_in(cond), mutex, {})
                       : wait_in_glibc(glibc::pthread_cond_wait, cond, mutex);
}

int timed_wait(pthread_cond_t* cond, pthread_mutex_t* mutex, const timespec* time) {
  if (!is_ours(cond)) {
    return wait_in_glibc(glibc::pthread_cond_timedwait, cond, mutex, time);
  }
  const bool monotonic = glibc::g_facts.monotonic.is_set_in(cond);
  return wait_on(condition_in(cond), mutex, {time, monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME});
}

int wake(Condition& condition, bool all) {
  if (condition.has_waiters()) {
    condition.wake(all);
  }
  return 0;
}

int signal(pthread_cond_t* cond) {
  observe_signal(cond);
  return is_ours(cond) ? wake(condition_in(cond), false) : glibc::pthread_cond_signal(cond);
}

int broadcast(pthread_cond_t* cond) {
  observe_signal(cond);
  return is_ours(cond) ? wake(condition_in(cond), true) : glibc::pthread_cond_broadcast(cond);
}

int init(pthread_cond_t* cond, const pthread_condattr_t* attributes) {
  observe_init({cond, LockType::condition});
  if (attributes == nullptr && glibc::is_replaced()) {
    *cond = pthread_cond_t{};
    return 0;
  }
  const int error = glibc::pthread_cond_init(cond, attributes);
  if (error == 0 && !is_ours(cond)) {
    count(Counter::left_to_glibc);
  }
  return error;
}

int destroy(pthread_cond_t* cond) {
  if (is_observed()) [[unlikely]] {
    observe_destroy({.lock = {cond, LockType::condition}}, /*is_held=*/false, /*succeeds=*/true);
  }
  if (!is_ours(cond)) {
    return glibc::pthread_cond_destroy(cond);
  }
  condition_in(cond).drain();
  return 0;
}

}  // namespace

int straight::pthread_cond_init(pthread_cond_t* cond, const pthread_condattr_t* attributes) {
  return init(cond, attributes);
}

int straight::pthread_cond_destroy(pthread_cond_t* cond) { return destroy(cond); }

MW_INTERPOSE(pthread_cond_signal)(pthread_cond_t* cond) { return signal(cond); }

MW_INTERPOSE(pthread_cond_broadcast)(pthread_cond_t* cond) { return broadcast(cond); }

MW_INTERPOSE(pthread_cond_wait)(pthread_cond_t* cond, pthread_mutex_t* mutex) {
  return wait(cond, mutex);
}

int straight::pthread_cond_timedwait(pthread_cond_t* cond, pthread_mutex_t* mutex,
                                     const timespec* time) {
  return timed_wait(cond, mutex, time);
}

int straight::pthread_cond_clockwait(pthread_cond_t* cond, pthread_mutex_t* mutex, clockid_t clock,
                                     const timespec* time) {
  if (!is_ours(cond)) {
    return wait_in_glibc(glibc::pthread_cond_clockwait, cond, mutex, clock, time);
  }
  return Deadline::supports(clock) ? wait_on(condition_in(cond), mutex, {time, clock}) : EINVAL;
}

MW_INTERPOSE(cnd_init)(cnd_t* cond) { return c11_result(init(posix(cond), nullptr)); }

MW_INTERPOSE_AS(void, cnd_destroy)(cnd_t* cond) { destroy(posix(cond)); }

MW_INTERPOSE(cnd_signal)(cnd_t* cond) { return c11_result(signal(posix(cond))); }

MW_INTERPOSE(cnd_broadcast)(cnd_t* cond) { return c11_result(broadcast(posix(cond))); }

MW_INTERPOSE(cnd_wait)(cnd_t* cond, mtx_t* mutex) {
  return c11_result(wait(posix(cond), posix(mutex)));
}

int straight::cnd_timedwait(cnd_t* cond, mtx_t* mutex, const timespec* time) {
  return c11_result(timed_wait(posix(cond), posix(mutex), time));
}

// Before glibc 2.3.2 the object was one word, private to the process and on the real-time clock.
// glibc keeps a pointer there, to an object that it allocates.
#ifdef MW_SYMVERS_old_pthread_cond_init

#define MW_UNLESS_REPLACED(name, ...)                                            \
  if (!glibc::is_replaced()) {                                                   \
    static constinit decltype(glibc::name) old{#name, MW_VERSION_OF_old_##name}; \
    return old(__VA_ARGS__);                                                     \
  }

MW_INTERPOSE(old_pthread_cond_init)(pthread_cond_t* cond, const pthread_condattr_t* attributes) {
  MW_UNLESS_REPLACED(pthread_cond_init, cond, attributes)
  pthread_cond_t with_flags{};
  glibc::pthread_cond_init(&with_flags, attributes);
  condition_in(cond) = {};
  return is_ours(&with_flags) && !glibc::g_facts.monotonic.is_set_in(&with_flags) ? 0 : EINVAL;
}

MW_INTERPOSE(old_pthread_cond_destroy)(pthread_cond_t* cond) {
  MW_UNLESS_REPLACED(pthread_cond_destroy, cond)
  condition_in(cond).drain();
  return 0;
}

MW_INTERPOSE(old_pthread_cond_signal)(pthread_cond_t* cond) {
  observe_signal(cond);
  MW_UNLESS_REPLACED(pthread_cond_signal, cond)
  return wake(condition_in(cond), false);
}

MW_INTERPOSE(old_pthread_cond_broadcast)(pthread_cond_t* cond) {
  observe_signal(cond);
  MW_UNLESS_REPLACED(pthread_cond_broadcast, cond)
  return wake(condition_in(cond), true);
}

MW_INTERPOSE(old_pthread_cond_wait)(pthread_cond_t* cond, pthread_mutex_t* mutex) {
  MW_UNLESS_REPLACED(pthread_cond_wait, cond, mutex)
  return wait_on(condition_in(cond), mutex, {});
}

int straight::old_pthread_cond_timedwait(pthread_cond_t* cond, pthread_mutex_t* mutex,
                                         const timespec* time) {
  MW_UNLESS_REPLACED(pthread_cond_timedwait, cond, mutex, time)
  return wait_on(condition_in(cond), mutex, {time, CLOCK_REALTIME});
}

#endif

}  // namespace mw
