/* A condition wait will want its mutex back. Whatever kind that is, destroying it meanwhile returns
 * EBUSY and leaves it working. */
#include "blocking.h"

static void destroy_during_wait(int sharing, int protocol) {
  struct flag flag = {.cond = PTHREAD_COND_INITIALIZER};
  pthread_mutexattr_t attr;
  OK(pthread_mutexattr_init(&attr));
  OK(pthread_mutexattr_setpshared(&attr, sharing));
  OK(pthread_mutexattr_setprotocol(&attr, protocol));
  OK(pthread_mutex_init(&flag.mutex, &attr));
  const pthread_t waiter = spawn_blocked(wait_until_ready, &flag);
  CHECK_EQ(pthread_mutex_destroy(&flag.mutex), EBUSY);

  OK(pthread_mutex_lock(&flag.mutex));
  flag.ready = 1;
  OK(pthread_cond_signal(&flag.cond));
  OK(pthread_mutex_unlock(&flag.mutex));
  join(waiter);
  OK(pthread_mutex_destroy(&flag.mutex));
}

int main(void) {
  begin();
  destroy_during_wait(PTHREAD_PROCESS_PRIVATE, PTHREAD_PRIO_NONE);
  destroy_during_wait(PTHREAD_PROCESS_SHARED, PTHREAD_PRIO_NONE);
  destroy_during_wait(PTHREAD_PROCESS_PRIVATE, PTHREAD_PRIO_INHERIT);
  return 0;
}
