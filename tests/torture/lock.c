#include "lock.h"

#include "chance.h"
#include "harness.h"

struct deadline soon(void) {
  const clockid_t clock = one_in(4) ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  return (struct deadline){clock, after_us(clock, below(200))};
}

bool succeeded(int result, enum patience patience, struct deadline deadline) {
  if (result == 0) {
    return true;
  }
  CHECK(patience != FOREVER);
  CHECK_EQ(result, patience == BRIEFLY ? ETIMEDOUT : EBUSY);
  if (patience == BRIEFLY && deadline.clock == CLOCK_MONOTONIC) { /* The other can step back. */
    CHECK(has_passed(deadline.clock, deadline.time));
  }
  return false;
}

void init_lock(struct lock* lock) {
  static const int types[] = {[MONITOR] = PTHREAD_MUTEX_DEFAULT,
                              [NORMAL] = PTHREAD_MUTEX_NORMAL,
                              [RECURSIVE] = PTHREAD_MUTEX_RECURSIVE,
                              [ERRORCHECK] = PTHREAD_MUTEX_ERRORCHECK};
  *lock = (struct lock){.kind = one_in(2) ? MONITOR : NORMAL + below(3)};
  init_with_type(&lock->mutex, types[lock->kind]);
  OK(pthread_cond_init(&lock->cond, NULL));
}

void destroy_lock(struct lock* lock) {
  CHECK(mw_is_idle(&lock->monitor));
  OK(mw_destroy(&lock->monitor));
  OK(pthread_cond_destroy(&lock->cond));
  OK(pthread_mutex_destroy(&lock->mutex));
}

static int enter_monitor(mw_monitor_t* monitor, enum patience patience, struct deadline until) {
  if (patience == FOREVER) {
    return one_in(4) ? (mw_enter)(monitor) : mw_enter(monitor); /* Exported, or inlined. */
  }
  return patience == BRIEFLY ? mw_enter_until(monitor, until.clock, &until.time)
                             : mw_try_enter(monitor);
}

static int lock_mutex(pthread_mutex_t* mutex, enum patience patience, struct deadline until) {
  if (patience == FOREVER) {
    return pthread_mutex_lock(mutex);
  }
  return patience == BRIEFLY ? pthread_mutex_clocklock(mutex, until.clock, &until.time)
                             : pthread_mutex_trylock(mutex);
}

bool acquire(struct lock* lock, enum patience patience) {
  const struct deadline until = patience == BRIEFLY ? soon() : (struct deadline){0};
  errno = EDOM;
  const int result = lock->kind == MONITOR ? enter_monitor(&lock->monitor, patience, until)
                                           : lock_mutex(&lock->mutex, patience, until);
  CHECK_EQ(errno, EDOM);
  return succeeded(result, patience, until);
}

void release(struct lock* lock) {
  OK(lock->kind == MONITOR ? mw_exit(&lock->monitor) : pthread_mutex_unlock(&lock->mutex));
}

bool await_notice(struct lock* lock, enum patience patience) {
  const struct deadline until = soon();
  if (lock->kind != MONITOR) {
    const int result = patience == FOREVER ? pthread_cond_wait(&lock->cond, &lock->mutex)
                                           : pthread_cond_clockwait(&lock->cond, &lock->mutex,
                                                                    until.clock, &until.time);
    return succeeded(result, patience, until);
  }
  const int result = patience == FOREVER ? mw_wait(&lock->monitor)
                                         : mw_wait_until(&lock->monitor, until.clock, &until.time);
  CHECK(mw_holds(&lock->monitor));
  return result != EINTR && succeeded(result, patience, until);
}

void notify(struct lock* lock, bool all) {
  if (lock->kind == MONITOR) {
    OK(all ? mw_notify_all(&lock->monitor) : mw_notify(&lock->monitor));
  } else {
    OK(all ? pthread_cond_broadcast(&lock->cond) : pthread_cond_signal(&lock->cond));
  }
}
