// The exported calls for a monitor's conditions, for awaiting a predicate, and for stop requests.
#include <markword/markword.h>

#include "arch/valgrind.hpp"
#include "lib/api/first_copy.hpp"
#include "lib/api/lock_of.hpp"
#include "lib/api/waits.hpp"
#include "lib/condition/condition.hpp"
#include "lib/monitor/await.hpp"
#include "lib/monitor/wait_set.hpp"
#include "lib/queue/interrupt.hpp"

namespace mw {
namespace {

static_assert(sizeof(mw_cond_t) == sizeof(Condition));

Condition& condition_in(mw_cond_t* cond) {
  if (events::hears_every_call()) [[unlikely]] {
    valgrind::ignore_races_in(cond, sizeof *cond);
  }
  return *reinterpret_cast<Condition*>(cond);
}

// A monitor, as the mutex of a Condition.
struct SuspendedHold {
  Lock lock;
  uint32_t depth = 0;

  static int release(void* hold) {
    auto& self = *static_cast<SuspendedHold*>(hold);
    self.depth = suspend(current_thread(), self.lock);
    return 0;
  }

  static int reacquire(void* hold) {
    const auto& self = *static_cast<SuspendedHold*>(hold);
    return resume(current_thread(), self.lock, self.depth);
  }
};

[[gnu::always_inline]] inline int wait_on_cond(mw_cond_t* cond, Lock lock, Deadline deadline) {
  return while_released(lock, cond, deadline.time != nullptr, [&] {
    SuspendedHold hold{lock};
    return condition_in(cond).wait_interruptibly(
        current_thread(), {SuspendedHold::release, SuspendedHold::reacquire, &hold}, deadline);
  });
}

[[gnu::always_inline]] inline void notify_cond(mw_cond_t* cond, bool all) {
  if (events::hears_every_call()) [[unlikely]] {
    events::tell_of_call(&Observer::before_signal, cond, CallSite::here());
  }
  if (Condition& condition = condition_in(cond); condition.has_waiters()) {
    condition.wake(all);
  }
}

[[gnu::always_inline]] inline int await_by(Lock lock, Predicate predicate, Deadline deadline) {
  if (predicate.function == nullptr) {
    return EINVAL;
  }
  return while_released(lock, nullptr, deadline.time != nullptr,
                        [&] { return await(current_thread(), lock, predicate, deadline); });
}

}  // namespace
}  // namespace mw

using namespace mw;

int mw_cond_wait(mw_cond_t* cond, mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_cond_wait, cond, monitor)
  return wait_on_cond(cond, lock_of(monitor), {});
}

int mw_cond_wait_until(mw_cond_t* cond, mw_monitor_t* monitor, clockid_t clock,
                       const timespec* deadline) {
  MW_PASS_TO_FIRST_COPY(mw_cond_wait_until, cond, monitor, clock, deadline)
  const Deadline until{deadline, clock};
  return is_usable(until) ? wait_on_cond(cond, lock_of(monitor), until) : EINVAL;
}

int mw_cond_notify(mw_cond_t* cond) {
  MW_PASS_TO_FIRST_COPY(mw_cond_notify, cond)
  notify_cond(cond, /*all=*/false);
  return 0;
}

int mw_cond_notify_all(mw_cond_t* cond) {
  MW_PASS_TO_FIRST_COPY(mw_cond_notify_all, cond)
  notify_cond(cond, /*all=*/true);
  return 0;
}

int mw_cond_destroy(mw_cond_t* cond) {
  MW_PASS_TO_FIRST_COPY(mw_cond_destroy, cond)
  Condition& condition = condition_in(cond);
  if (condition.is_waited_on()) {
    return EBUSY;
  }
  condition.drain();
  events::tell_of_call(&Observer::on_destroy, Access{.lock = {cond, LockType::condition}});
  return 0;
}

int mw_await(mw_monitor_t* monitor, bool (*ready)(void*), void* argument) {
  MW_PASS_TO_FIRST_COPY(mw_await, monitor, ready, argument)
  return await_by(lock_of(monitor), {ready, argument}, {});
}

int mw_await_until(mw_monitor_t* monitor, bool (*ready)(void*), void* argument, clockid_t clock,
                   const timespec* deadline) {
  MW_PASS_TO_FIRST_COPY(mw_await_until, monitor, ready, argument, clock, deadline)
  const Deadline until{deadline, clock};
  return is_usable(until) ? await_by(lock_of(monitor), {ready, argument}, until) : EINVAL;
}

void mw_internal_request_stop_v1(mw_thread_t thread) {
  MW_PASS_TO_FIRST_COPY(mw_internal_request_stop_v1, thread)
  interrupt(thread, ThreadRecord::kStopped);
}

void mw_internal_forget_stop_v1() {
  MW_PASS_TO_FIRST_COPY(mw_internal_forget_stop_v1)
  forget_stop(current_thread());
}
