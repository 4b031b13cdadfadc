// pthread_cond_*, and C11's cnd_*. The Condition is the object's first word; glibc's flags for
// sharing and for the clock stay where glibc keeps them.
#include "futex/escape.hpp"
#include "lib/condition/condition.hpp"
#include "lib/observe/counters.hpp"
#include "lib/preload/c11.hpp"
#include "lib/preload/export.hpp"
#include "lib/preload/mutex.hpp"

namespace mw {
namespace {

constexpr unsigned kSharedFlag = 1;
constexpr unsigned kMonotonicFlag = 2;

unsigned flags_of(const pthread_cond_t* cond) {
  return shared(cond->__data.__wrefs).load(kRelaxed);  // These bits never change.
}

bool is_ours(const pthread_cond_t* cond) { return (flags_of(cond) & kSharedFlag) == 0; }

Condition& condition_in(void* cond) { return *static_cast<Condition*>(cond); }

int release_for_wait(void* mutex) {
  const Mutex self(static_cast<pthread_mutex_t*>(mutex));
  self.count_waiter(1);
  const int error = self.unlock();
  if (error != 0) {
    self.count_waiter(-1);
  }
  return error;
}

int reacquire_after_wait(void* mutex) {
  const Mutex self(static_cast<pthread_mutex_t*>(mutex));
  const int error = self.lock(&Mutex::kNever);
  self.count_waiter(-1);
  return error;
}

int wait_on(Condition& condition, pthread_mutex_t* mutex, Deadline deadline) {
  return deadline.is_valid()
             ? condition.wait({release_for_wait, reacquire_after_wait, mutex}, deadline)
             : EINVAL;
}

int wait_in_glibc(pthread_cond_t* cond, pthread_mutex_t* mutex, Deadline deadline) {
  return deadline.time == nullptr
             ? glibc::pthread_cond_wait(cond, mutex)
             : glibc::pthread_cond_clockwait(cond, mutex, deadline.clock, deadline.time);
}

void leave_bridge(void* mutex) {
  glibc::pthread_mutex_unlock(static_cast<pthread_mutex_t*>(mutex));
  reacquire_after_wait(mutex);
}

// See mutex.hpp.
int wait_over_bridge(pthread_cond_t* cond, pthread_mutex_t* mutex, Deadline deadline) {
  Mutex(mutex).take_bridge();
  if (const int error = release_for_wait(mutex); error != 0) {
    glibc::pthread_mutex_unlock(mutex);
    return error;
  }
  const int error =
      on_escape(leave_bridge, mutex, [&] { return wait_in_glibc(cond, mutex, deadline); });
  leave_bridge(mutex);
  return error;
}

int wait(pthread_cond_t* cond, pthread_mutex_t* mutex, Deadline deadline) {
  if (is_ours(cond)) [[likely]] {
    return wait_on(condition_in(cond), mutex, deadline);
  }
  return Mutex(mutex).is_ours() && deadline.is_valid() ? wait_over_bridge(cond, mutex, deadline)
                                                       : wait_in_glibc(cond, mutex, deadline);
}

int timed_wait(pthread_cond_t* cond, pthread_mutex_t* mutex, const timespec* time) {
  const bool monotonic = (flags_of(cond) & kMonotonicFlag) != 0;
  return wait(cond, mutex, {time, monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME});
}

int wake(Condition& condition, bool all) {
  if (condition.has_waiters()) {
    condition.wake(all);
  }
  return 0;
}

int signal(pthread_cond_t* cond) {
  return is_ours(cond) ? wake(condition_in(cond), false) : glibc::pthread_cond_signal(cond);
}

int broadcast(pthread_cond_t* cond) {
  return is_ours(cond) ? wake(condition_in(cond), true) : glibc::pthread_cond_broadcast(cond);
}

int destroy(pthread_cond_t* cond) {
  if (!is_ours(cond)) {
    return glibc::pthread_cond_destroy(cond);
  }
  condition_in(cond).drain();
  return 0;
}

}  // namespace

MW_INTERPOSE(pthread_cond_init)(pthread_cond_t* cond, const pthread_condattr_t* attributes) {
  if (attributes == nullptr) {
    *cond = pthread_cond_t{};
    return 0;
  }
  const int error = glibc::pthread_cond_init(cond, attributes);
  if (error == 0 && !is_ours(cond)) {
    count(Counter::left_to_glibc);
  }
  return error;
}

MW_INTERPOSE(pthread_cond_destroy)(pthread_cond_t* cond) { return destroy(cond); }

MW_INTERPOSE(pthread_cond_signal)(pthread_cond_t* cond) { return signal(cond); }

MW_INTERPOSE(pthread_cond_broadcast)(pthread_cond_t* cond) { return broadcast(cond); }

MW_INTERPOSE(pthread_cond_wait)(pthread_cond_t* cond, pthread_mutex_t* mutex) {
  return wait(cond, mutex, {});
}

MW_INTERPOSE(pthread_cond_timedwait)
(pthread_cond_t* cond, pthread_mutex_t* mutex, const timespec* time) {
  return timed_wait(cond, mutex, time);
}

MW_INTERPOSE(pthread_cond_clockwait)
(pthread_cond_t* cond, pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  return Deadline::supports(clock) ? wait(cond, mutex, {time, clock}) : EINVAL;
}

MW_INTERPOSE(cnd_init)(cnd_t* cond) {
  *posix(cond) = pthread_cond_t{};
  return c11_result(0);
}

MW_INTERPOSE_AS(void, cnd_destroy)(cnd_t* cond) { destroy(posix(cond)); }

MW_INTERPOSE(cnd_signal)(cnd_t* cond) { return c11_result(signal(posix(cond))); }

MW_INTERPOSE(cnd_broadcast)(cnd_t* cond) { return c11_result(broadcast(posix(cond))); }

MW_INTERPOSE(cnd_wait)(cnd_t* cond, mtx_t* mutex) {
  return c11_result(wait(posix(cond), posix(mutex), {}));
}

MW_INTERPOSE(cnd_timedwait)(cnd_t* cond, mtx_t* mutex, const timespec* time) {
  return c11_result(timed_wait(posix(cond), posix(mutex), time));
}

// Before glibc 2.3.2 the object was one word, private to the process and on the real-time clock.
#ifdef MW_SYMVERS_old_pthread_cond_init

MW_INTERPOSE(old_pthread_cond_init)(Condition* condition, const pthread_condattr_t* attributes) {
  pthread_cond_t with_flags{};
  glibc::pthread_cond_init(&with_flags, attributes);
  *condition = {};
  return flags_of(&with_flags) == 0 ? 0 : EINVAL;
}

MW_INTERPOSE(old_pthread_cond_destroy)(Condition* condition) {
  condition->drain();
  return 0;
}

MW_INTERPOSE(old_pthread_cond_signal)(Condition* condition) { return wake(*condition, false); }

MW_INTERPOSE(old_pthread_cond_broadcast)(Condition* condition) { return wake(*condition, true); }

MW_INTERPOSE(old_pthread_cond_wait)(Condition* condition, pthread_mutex_t* mutex) {
  return wait_on(*condition, mutex, {});
}

MW_INTERPOSE(old_pthread_cond_timedwait)
(Condition* condition, pthread_mutex_t* mutex, const timespec* time) {
  return wait_on(*condition, mutex, {time, CLOCK_REALTIME});
}

#endif

}  // namespace mw
