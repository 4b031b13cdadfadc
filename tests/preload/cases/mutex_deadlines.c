/* timedlock and clocklock ignore the deadline if the mutex is free. If it is held they return
 * EINVAL for bad nanoseconds, ETIMEDOUT never before the deadline, and 0 once it is released. An
 * unsupported clock is always EINVAL. */
#include "harness.h"

static pthread_mutex_t mutex;
static atomic_int patient, released;
static const struct timespec long_ago = {1, 0}, before_epoch = {-5, 0};
static const struct timespec too_big = {1, 1000000000}, negative = {1, -1};

static void* rival(void* arg) {
  CHECK_EQ(pthread_mutex_timedlock(&mutex, &long_ago), ETIMEDOUT);
  CHECK_EQ(pthread_mutex_timedlock(&mutex, &before_epoch), ETIMEDOUT);
  CHECK_EQ(pthread_mutex_timedlock(&mutex, &too_big), EINVAL);
  CHECK_EQ(pthread_mutex_timedlock(&mutex, &negative), EINVAL);
  CHECK_EQ(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &too_big), EINVAL);

  struct timespec t = after_ms(CLOCK_REALTIME, 20);
  CHECK_EQ(pthread_mutex_timedlock(&mutex, &t), ETIMEDOUT);
  CHECK(has_passed(CLOCK_REALTIME, t));
  const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC};
  for (int i = 0; i < 2; i++) {
    t = after_ms(clocks[i], 20);
    CHECK_EQ(pthread_mutex_clocklock(&mutex, clocks[i], &t), ETIMEDOUT);
    CHECK(has_passed(clocks[i], t));
  }

  const struct timespec end_of_time = {LONG_MAX, 999999999};
  patient = 1;
  OK(pthread_mutex_timedlock(&mutex, &end_of_time));
  CHECK(released);
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

int main(void) {
  begin();
  warm(&mutex);
  CHECK_EQ(pthread_mutex_clocklock(&mutex, CLOCK_PROCESS_CPUTIME_ID, &long_ago), EINVAL);
  OK(pthread_mutex_timedlock(&mutex, &too_big));
  OK(pthread_mutex_unlock(&mutex));
  OK(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &before_epoch));
  CHECK_EQ(pthread_mutex_timedlock(&mutex, &long_ago), ETIMEDOUT);

  pthread_t thread = spawn(rival, NULL);
  AWAIT(patient);
  sleep_ms(20);
  released = 1;
  OK(pthread_mutex_unlock(&mutex));
  join(thread);
  OK(pthread_mutex_destroy(&mutex));
  return 0;
}
