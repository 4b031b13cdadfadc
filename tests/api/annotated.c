/* A user's program, for Clang's -Wthread-safety. It is right unless MISTAKES is defined. */
#include <markword/markword.h>
#include <stdlib.h>

static mw_monitor_t monitor;
static mw_rwlock_t rwlock;
static int total MW_GUARDED_BY(monitor);
static int limit MW_GUARDED_BY(rwlock);

static void add(int amount) {
  MW_GUARD(&monitor);
  total += amount;
}

static void add_twice(int amount) MW_REQUIRES(monitor) {
  add(amount);
  MW_GUARD(&monitor);
  total += amount;
  mw_notify_all(&monitor);
}

static void call_back(void) {
  mw_assert_held(&monitor);
  mw_assert_read_locked(&rwlock);
  total += limit;
}

static void set_limit(int value) {
  MW_WRITE_GUARD(&rwlock);
  limit = value;
}

static int get_limit(void) {
  MW_READ_GUARD(&rwlock);
  return limit;
}

int main(void) {
  const struct timespec long_ago = {0, 0};
  set_limit(1);
  MW_SYNCHRONIZED(by_address, &long_ago);
  mw_notify(by_address);
  if (mw_enter(&monitor) != 0) {
    abort();
  }
  add_twice(get_limit());
  mw_wait_until(&monitor, CLOCK_MONOTONIC, &long_ago);
  if (mw_read_lock_until(&rwlock, CLOCK_MONOTONIC, &long_ago) == 0) {
    call_back();
    mw_read_unlock(&rwlock);
  }
  mw_exit(&monitor);

  if (mw_try_enter(&monitor) != 0) {
    return 1;
  }
  const int result = total;
  mw_exit(&monitor);
  return result == 3 ? 0 : 1;
}

#ifdef MISTAKES
void mistakes(void) {
  total++;             /* expected-error {{requires holding monitor}} */
  add_twice(1);        /* expected-error {{requires holding monitor}} */
  mw_notify(&monitor); /* expected-error {{requires holding monitor}} */
  mw_exit(&monitor);   /* expected-error {{was not held}} */
  if (mw_try_write_lock(&rwlock) != 0) {
    limit++; /* expected-error {{requires holding rwlock}} */
  } else {
    mw_write_unlock(&rwlock);
  }
  MW_READ_GUARD(&rwlock);
  limit++;            /* expected-error {{exclusively}} */
  mw_enter(&monitor); /* expected-note {{acquired here}} */
} /* expected-error {{still held}} */
#endif
