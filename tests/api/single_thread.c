/* A process with one thread locks with no atomic instruction, and what it took so stays held once
 * a second thread starts. */
#include <markword/internal/cas.h>

static int atomics;
#define mw_internal_cas(...) (atomics++, mw_internal_cas(__VA_ARGS__))

#include <markword/markword.h>
#include <pthread.h>

#include "tests/preload/support/check.h"

static mw_monitor_t monitor;

static void* expect_busy(void* unused) {
  CHECK_EQ(mw_try_enter(&monitor), EBUSY);
  return unused;
}

int main(void) {
  mw_self(); /* A thread's first call is never inlined. */
  OK(mw_enter(&monitor));
  OK(mw_exit(&monitor));
  OK(mw_enter(&monitor));
  CHECK_EQ(mw_state(&monitor), MW_THIN);
  CHECK_EQ(atomics, 0);

  pthread_t thread;
  OK(pthread_create(&thread, NULL, expect_busy, NULL));
  OK(pthread_join(thread, NULL));
  OK(mw_exit(&monitor));
  CHECK_EQ(atomics, 1);
  CHECK(mw_is_idle(&monitor));
}
