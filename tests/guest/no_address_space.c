/* A thousand threads enter their first monitor once nothing more can be mapped. */
#include <markword/markword.h>
#include <sys/resource.h>

#include "harness.h"

enum { THREADS = 1000, STACK_SIZE = 256 * 1024 };

static mw_monitor_t monitor;
static pthread_barrier_t stage;
static int arrived;

static void* meet_the_others(void* arg) {
  pthread_barrier_wait(&stage);
  MW_GUARD(&monitor);
  if (++arrived == THREADS) {
    OK(mw_notify_all(&monitor));
  }
  while (arrived < THREADS) {
    OK(mw_wait(&monitor));
  }
  return arg;
}

int main(void) {
  static pthread_t threads[THREADS];
  pthread_attr_t attr;
  arm_watchdog();
  OK(pthread_attr_init(&attr));
  OK(pthread_attr_setstacksize(&attr, STACK_SIZE));
  OK(pthread_barrier_init(&stage, NULL, THREADS + 1));
  for (int i = 0; i < THREADS; i++) {
    OK(pthread_create(&threads[i], &attr, meet_the_others, NULL));
  }
  OK(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}));
  pthread_barrier_wait(&stage);
  for (int i = 0; i < THREADS; i++) {
    join(threads[i]);
  }
  CHECK_EQ(arrived, THREADS);
  return 0;
}
