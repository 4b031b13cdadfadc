/* A thread exits with a write lock held. Later threads are not taken for it: they time out, and are
 * never told that they would deadlock. */
#include "harness.h"

static pthread_rwlock_t lock;

static void* write_and_exit(void* arg) {
  OK(pthread_rwlock_wrlock(&lock));
  return arg;
}

static void* time_out(void* arg) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, 1);
  CHECK_EQ(pthread_rwlock_timedrdlock(&lock, &soon), ETIMEDOUT);
  CHECK_EQ(pthread_rwlock_timedwrlock(&lock, &soon), ETIMEDOUT);
  return arg;
}

int main(void) {
  begin();
  join(spawn(write_and_exit, NULL));
  for (int i = 0; i < 20; i++) {
    join(spawn(time_out, NULL));
  }
  return 0;
}
