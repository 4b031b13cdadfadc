/* Monitors by address take all the memory that they can get. A wait still finds what it needs. */
#include <markword/markword.h>
#include <sys/resource.h>

#include "harness.h"

static char objects[1000000];

int main(void) {
  arm_watchdog();
  OK(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}));
  mw_monitor_t* monitor = NULL;
  size_t attached = 0;
  int error = 0;
  while ((error = mw_attach(&objects[attached], &monitor)) == 0) {
    CHECK(++attached < sizeof objects);
  }
  CHECK_EQ(error, ENOMEM);
  CHECK(attached > 10000);

  MW_SYNCHRONIZED(first, &objects[0]);
  CHECK_EQ(mw_wait_until(first, CLOCK_MONOTONIC, &(struct timespec){0, 0}), ETIMEDOUT);
  return 0;
}
