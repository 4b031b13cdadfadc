/* A priority-inheritance mutex excludes, refuses a stranger's unlock, times out and works with a
 * private condition variable; its lock word names the holder, as the kernel needs. A
 * priority-protect mutex remembers its ceiling. */
#include <linux/futex.h>

#include "workloads.h"

static struct counter c;
static pthread_cond_t cond;

static void* time_out(void* arg) {
  struct timespec soon = after_ms(CLOCK_REALTIME, 5);
  CHECK_EQ(pthread_mutex_timedlock(&c.mutex, &soon), ETIMEDOUT);
  return arg;
}

int main(void) {
  begin();
  pthread_mutexattr_t attr;
  OK(pthread_mutexattr_init(&attr));
  OK(pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT));
  OK(pthread_mutex_init(&c.mutex, &attr));
  warm(&c.mutex);
  OK(pthread_mutex_lock(&c.mutex));
  CHECK_EQ(c.mutex.__data.__lock & FUTEX_TID_MASK, gettid());
  CHECK_EQ(trylock_elsewhere(&c.mutex), EBUSY);
  CHECK_EQ(unlock_elsewhere(&c.mutex), EPERM);
  join(spawn(time_out, NULL));
  OK(pthread_mutex_unlock(&c.mutex));
  contend(&c);
  take_turns(&c.mutex, &cond);
  OK(pthread_mutex_destroy(&c.mutex));

  pthread_mutex_t with_ceiling, plain = PTHREAD_MUTEX_INITIALIZER;
  int ceiling;
  OK(pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_PROTECT));
  OK(pthread_mutexattr_setprioceiling(&attr, 7));
  OK(pthread_mutex_init(&with_ceiling, &attr));
  OK(pthread_mutex_getprioceiling(&with_ceiling, &ceiling));
  CHECK_EQ(ceiling, 7);
  warm(&plain);
  CHECK_EQ(pthread_mutex_getprioceiling(&plain, &ceiling), EINVAL);
  return 0;
}
