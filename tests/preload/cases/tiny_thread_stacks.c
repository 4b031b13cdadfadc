/* Threads get PTHREAD_STACK_MIN bytes of stack, which must also hold their thread-local storage,
 * and use 4 KiB of it themselves. They must start, and have room left to take over, block on and
 * wait with a mutex. */
#include "workloads.h"

enum { THREADS = 8, OWN_USE = 4096 };

static struct counter common;
static pthread_cond_t cond;
static int arrived;

static void* body(void* arg) {
  volatile char ballast[OWN_USE];
  for (int i = 0; i < OWN_USE; i++) {
    ballast[i] = (char)i;
  }
  bump_many(&common);
  OK(pthread_mutex_lock(&common.mutex));
  if (++arrived == THREADS) {
    OK(pthread_cond_broadcast(&cond));
  }
  while (arrived < THREADS) {
    OK(pthread_cond_wait(&cond, &common.mutex));
  }
  OK(pthread_mutex_unlock(&common.mutex));
  for (int i = 0; i < OWN_USE; i++) {
    CHECK_EQ(ballast[i], (char)i);
  }
  return arg;
}

int main(void) {
  begin();
  warm(&common.mutex);
  pthread_attr_t attr;
  pthread_t threads[THREADS];
  OK(pthread_attr_init(&attr));
  OK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN));
  for (int i = 0; i < THREADS; i++) {
    OK(pthread_create(&threads[i], &attr, body, NULL));
  }
  for (int i = 0; i < THREADS; i++) {
    join(threads[i]);
  }
  CHECK_EQ(common.value, THREADS * CONTEND_BUMPS);
  return 0;
}
