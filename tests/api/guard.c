/* MW_GUARD in C releases by every way out of its block. Built with -fexceptions. */
#include <markword/markword.h>
#include <pthread.h>

#include "tests/preload/support/check.h"

static mw_monitor_t monitors[2];

static bool returns_from_inside(void) {
  mw_monitor_t* next = monitors;
  MW_GUARD(next++);
  MW_GUARD(next++);
  return next == monitors + 2 && mw_holds(&monitors[0]) && mw_holds(&monitors[1]);
}

static void* is_cancelled_inside(void* unused) {
  MW_GUARD(monitors);
  pthread_cancel(pthread_self());
  pthread_testcancel();
  return unused;
}

int main(void) {
  CHECK(returns_from_inside());
  for (;;) {
    MW_GUARD(monitors);
    break;
  }

  pthread_t thread;
  void* result = NULL;
  OK(pthread_create(&thread, NULL, is_cancelled_inside, NULL));
  OK(pthread_join(thread, &result));
  CHECK(result == PTHREAD_CANCELED);
  CHECK(mw_is_idle(&monitors[0]) && mw_is_idle(&monitors[1]));
}
