/* Usage: faked_time [all]. Runs under a library that puts the clocks a day ahead, and corrects
 * deadlines to match. A wait whose deadline misses that library takes a day. libfaketime corrects
 * pthread_cond_timedwait and sem_timedwait; with "all", every call that has a deadline is tried. */
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>

#include "harness.h"

enum { WAIT_MS = 10 };

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;
static mtx_t c11_mutex;
static cnd_t c11_cond;

#define TIMES_OUT(clock, result, call)                          \
  do {                                                          \
    const struct timespec early = after_ms(clock, WAIT_MS / 2); \
    const struct timespec deadline = after_ms(clock, WAIT_MS);  \
    CHECK_EQ(call, result);                                     \
    CHECK(has_passed(clock, early));                            \
  } while (0)

static void wait_on_condition(clockid_t clock) {
  pthread_condattr_t attributes;
  OK(pthread_condattr_init(&attributes));
  OK(pthread_condattr_setclock(&attributes, clock));
  OK(pthread_cond_init(&cond, &attributes));
  TIMES_OUT(clock, ETIMEDOUT, pthread_cond_timedwait(&cond, &mutex, &deadline));
  OK(pthread_cond_destroy(&cond));
}

static void* want_the_locks(void* unused) {
  const clockid_t real = CLOCK_REALTIME;
  const clockid_t steady = CLOCK_MONOTONIC;
  TIMES_OUT(real, ETIMEDOUT, pthread_mutex_timedlock(&mutex, &deadline));
  TIMES_OUT(steady, ETIMEDOUT, pthread_mutex_clocklock(&mutex, steady, &deadline));
  TIMES_OUT(real, ETIMEDOUT, pthread_rwlock_timedrdlock(&rwlock, &deadline));
  TIMES_OUT(real, ETIMEDOUT, pthread_rwlock_timedwrlock(&rwlock, &deadline));
  TIMES_OUT(steady, ETIMEDOUT, pthread_rwlock_clockrdlock(&rwlock, steady, &deadline));
  TIMES_OUT(steady, ETIMEDOUT, pthread_rwlock_clockwrlock(&rwlock, steady, &deadline));
  TIMES_OUT(real, thrd_timedout, mtx_timedlock(&c11_mutex, &deadline));
  return unused;
}

static void try_the_other_calls(void) {
  OK(pthread_cond_init(&cond, NULL));
  OK(cnd_init(&c11_cond));
  OK(mtx_init(&c11_mutex, mtx_timed));
  OK(mtx_lock(&c11_mutex));
  OK(pthread_rwlock_wrlock(&rwlock));
  TIMES_OUT(CLOCK_MONOTONIC, ETIMEDOUT,
            pthread_cond_clockwait(&cond, &mutex, CLOCK_MONOTONIC, &deadline));
  TIMES_OUT(CLOCK_REALTIME, thrd_timedout, cnd_timedwait(&c11_cond, &c11_mutex, &deadline));
  join(spawn(want_the_locks, NULL));
}

int main(int argc, char** argv) {
  (void)argv;
  begin();
  struct timespec true_time;
  OK(syscall(SYS_clock_gettime, CLOCK_REALTIME, &true_time));
  CHECK(after_ms(CLOCK_REALTIME, 0).tv_sec > true_time.tv_sec + 3600);
  OK(pthread_mutex_lock(&mutex));
  wait_on_condition(CLOCK_REALTIME);
  wait_on_condition(CLOCK_MONOTONIC);
  if (argc > 1) {
    try_the_other_calls();
  } else {
    sem_t empty;
    OK(sem_init(&empty, 0, 0));
    TIMES_OUT(CLOCK_REALTIME, -1, sem_timedwait(&empty, &deadline));
  }
  return 0;
}
