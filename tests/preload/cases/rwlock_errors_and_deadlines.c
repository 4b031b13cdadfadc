/* A writer that locks again gets EDEADLK, or EBUSY from the try calls. Timed calls give ETIMEDOUT
 * no earlier than the deadline and leave no trace; unlike with a mutex, glibc rejects bad
 * nanoseconds even when the lock is free. */
#include "harness.h"

static pthread_rwlock_t lock;
static const struct timespec long_ago = {1, 0}, too_big = {1, 1000000000};

#define TIMES_OUT(clock, call)               \
  do {                                       \
    struct timespec t = after_ms(clock, 10); \
    CHECK_EQ(call, ETIMEDOUT);               \
    CHECK(has_passed(clock, t));             \
  } while (0)

static void* cannot_write(void* arg) {
  CHECK_EQ(pthread_rwlock_trywrlock(&lock), EBUSY);
  CHECK_EQ(pthread_rwlock_timedwrlock(&lock, &long_ago), ETIMEDOUT);
  TIMES_OUT(CLOCK_REALTIME, pthread_rwlock_timedwrlock(&lock, &t));
  TIMES_OUT(CLOCK_MONOTONIC, pthread_rwlock_clockwrlock(&lock, CLOCK_MONOTONIC, &t));
  return arg;
}

static void* cannot_read(void* arg) {
  CHECK_EQ(pthread_rwlock_tryrdlock(&lock), EBUSY);
  TIMES_OUT(CLOCK_REALTIME, pthread_rwlock_timedrdlock(&lock, &t));
  TIMES_OUT(CLOCK_MONOTONIC, pthread_rwlock_clockrdlock(&lock, CLOCK_MONOTONIC, &t));
  return arg;
}

int main(void) {
  begin();
  warm_rwlock(&lock);
  CHECK_EQ(pthread_rwlock_timedrdlock(&lock, &too_big), EINVAL);
  CHECK_EQ(pthread_rwlock_timedwrlock(&lock, &too_big), EINVAL);
  CHECK_EQ(pthread_rwlock_clockwrlock(&lock, CLOCK_PROCESS_CPUTIME_ID, &long_ago), EINVAL);

  OK(pthread_rwlock_timedwrlock(&lock, &long_ago));
  CHECK_EQ(pthread_rwlock_wrlock(&lock), EDEADLK);
  CHECK_EQ(pthread_rwlock_rdlock(&lock), EDEADLK);
  CHECK_EQ(pthread_rwlock_timedwrlock(&lock, &long_ago), EDEADLK);
  CHECK_EQ(pthread_rwlock_trywrlock(&lock), EBUSY);
  CHECK_EQ(pthread_rwlock_tryrdlock(&lock), EBUSY);
  join(spawn(cannot_write, NULL));
  join(spawn(cannot_read, NULL));
  OK(pthread_rwlock_unlock(&lock));

  OK(pthread_rwlock_timedrdlock(&lock, &long_ago));
  cannot_write(NULL);
  join(spawn(cannot_write, NULL));
  OK(pthread_rwlock_unlock(&lock));

  OK(pthread_rwlock_trywrlock(&lock));
  OK(pthread_rwlock_unlock(&lock));
  OK(pthread_rwlock_destroy(&lock));
  return 0;
}
