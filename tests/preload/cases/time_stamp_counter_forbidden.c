/* A sandbox makes the CPU's counter trap, and with it most of the vDSO's clocks. glibc's locks read
 * neither, so old locks and new ones must carry on, and time out. */
#include <sys/prctl.h>

#include "rwlocks.h"

static struct counter old, fresh;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;

static void* time_out(void* arg) {
  const struct timespec soon = after_ms(CLOCK_REALTIME_COARSE, 10);
  CHECK_EQ(pthread_mutex_timedlock(&old.mutex, &soon), ETIMEDOUT);
  CHECK_EQ(pthread_rwlock_timedwrlock(&rwlock, &soon), ETIMEDOUT);
  return arg;
}

int main(void) {
  begin();
  warm(&old.mutex);
  if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0) != 0) {
    skip("the counter cannot be forbidden here");
  }
  warm(&fresh.mutex);
  contend(&old);
  contend(&fresh);
  take_turns(&old.mutex, &cond);
  OK(pthread_mutex_lock(&old.mutex));
  read_and_keep(&rwlock);
  join(spawn(time_out, NULL));
  return 0;
}
