/* An error-checking mutex, made statically or from an attribute, returns EDEADLK on relock and
 * EPERM on an unlock or wait by a non-holder. A refused call changes nothing, both before and after
 * the mutex has seen contention. */
#include "workloads.h"

static void misuse(pthread_mutex_t* m) {
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
  struct timespec later = after_ms(CLOCK_REALTIME, 5000);
  warm(m);
  CHECK_EQ(pthread_mutex_unlock(m), EPERM);
  CHECK_EQ(pthread_cond_wait(&cond, m), EPERM);
  CHECK_EQ(pthread_cond_timedwait(&cond, m, &later), EPERM);
  OK(pthread_mutex_lock(m));
  CHECK_EQ(pthread_mutex_lock(m), EDEADLK);
  CHECK_EQ(pthread_mutex_timedlock(m, &later), EDEADLK);
  CHECK_EQ(pthread_mutex_trylock(m), EBUSY);
  CHECK_EQ(unlock_elsewhere(m), EPERM);
  CHECK_EQ(trylock_elsewhere(m), EBUSY);
  CHECK_EQ(pthread_mutex_lock(m), EDEADLK);
  OK(pthread_mutex_unlock(m));
  CHECK_EQ(pthread_mutex_unlock(m), EPERM);
  OK(pthread_cond_destroy(&cond));
}

int main(void) {
  begin();
  static struct counter counters[2] = {{.mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP}};
  init_with_type(&counters[1].mutex, PTHREAD_MUTEX_ERRORCHECK);
  for (int i = 0; i < 2; i++) {
    misuse(&counters[i].mutex);
    contend(&counters[i]);
    misuse(&counters[i].mutex);
  }
  return 0;
}
