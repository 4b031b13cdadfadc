/* A thread that times out leaves the others asleep, on a mutex or as a writer. */
#include "crowd.h"

enum { THREADS = 500, FIRST_DEADLINE_MS = 300 };

static pthread_mutex_t mutex;
static pthread_rwlock_t lock;
static atomic_long slept[2];

static void* time_out(void* number) {
  const int kind = (int)((intptr_t)number % 2);
  const struct timespec deadline = after_ms(CLOCK_REALTIME, FIRST_DEADLINE_MS + (intptr_t)number);
  const long before = sleeps();
  CHECK_EQ(kind == 0 ? pthread_mutex_timedlock(&mutex, &deadline)
                     : pthread_rwlock_timedwrlock(&lock, &deadline),
           ETIMEDOUT);
  slept[kind] += sleeps() - before;
  return NULL;
}

int main(void) {
  static pthread_t threads[2 * THREADS];
  begin();
  OK(pthread_mutex_lock(&mutex));
  OK(pthread_rwlock_rdlock(&lock));
  spawn_crowd(threads, 2 * THREADS, time_out);
  for (int i = 0; i < 2 * THREADS; i++) {
    join(threads[i]);
  }
  CONCLUDE(slept[0] < THREADS * 3 / 2 && slept[1] < THREADS * 5L,
           "%d threads slept %ld times on the mutex, and as many writers %ld times\n", THREADS,
           (long)slept[0], (long)slept[1]);
}
