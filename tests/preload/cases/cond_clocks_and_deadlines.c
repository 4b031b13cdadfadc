/* timedwait measures against the clock in the variable's attribute, clockwait against its argument.
 * Both time out no earlier than the deadline, reject bad nanoseconds or clocks with EINVAL, and
 * always return with the mutex held. */
#include "workloads.h"

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void time_out(pthread_cond_t* cond, clockid_t clock, int name_the_clock) {
  struct timespec t = after_ms(clock, 20);
  int result;
  do {
    result = name_the_clock ? pthread_cond_clockwait(cond, &mutex, clock, &t)
                            : pthread_cond_timedwait(cond, &mutex, &t);
  } while (result == 0);
  CHECK_EQ(result, ETIMEDOUT);
  CHECK(has_passed(clock, t));
  CHECK_EQ(pthread_mutex_lock(&mutex), EDEADLK);
}

int main(void) {
  begin();
  pthread_cond_t realtime = PTHREAD_COND_INITIALIZER, monotonic;
  pthread_condattr_t attr;
  OK(pthread_condattr_init(&attr));
  OK(pthread_condattr_setclock(&attr, CLOCK_MONOTONIC));
  OK(pthread_cond_init(&monotonic, &attr));
  OK(pthread_condattr_destroy(&attr));

  warm(&mutex);
  OK(pthread_mutex_lock(&mutex));
  time_out(&realtime, CLOCK_REALTIME, 0);
  time_out(&monotonic, CLOCK_MONOTONIC, 0);
  time_out(&realtime, CLOCK_MONOTONIC, 1);
  time_out(&monotonic, CLOCK_REALTIME, 1);

  const struct timespec long_ago = {0, 1}, before_epoch = {-5, 0};
  const struct timespec too_big = {1, 1000000000}, negative = {1, -1};
  CHECK_EQ(pthread_cond_timedwait(&realtime, &mutex, &long_ago), ETIMEDOUT);
  CHECK_EQ(pthread_cond_timedwait(&realtime, &mutex, &before_epoch), ETIMEDOUT);
  CHECK_EQ(pthread_cond_timedwait(&realtime, &mutex, &too_big), EINVAL);
  CHECK_EQ(pthread_cond_timedwait(&monotonic, &mutex, &negative), EINVAL);
  CHECK_EQ(pthread_cond_clockwait(&realtime, &mutex, CLOCK_PROCESS_CPUTIME_ID, &long_ago), EINVAL);
  CHECK_EQ(trylock_elsewhere(&mutex), EBUSY);
  OK(pthread_mutex_unlock(&mutex));

  take_turns(&mutex, &monotonic);
  OK(pthread_cond_destroy(&monotonic));
  OK(pthread_cond_destroy(&realtime));
  return 0;
}
