/* A module with one lock and one function that waits for it. The build names them. */
#include "harness.h"

static pthread_mutex_t LOCK;
pthread_mutex_t* lock = &LOCK;

static int WAITER(pthread_mutex_t* mutex) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, 20);
  return pthread_mutex_timedlock(mutex, &soon);
}

void* entry(void* mutex) {
  CHECK_EQ(WAITER(mutex), ETIMEDOUT);
  return NULL;
}
