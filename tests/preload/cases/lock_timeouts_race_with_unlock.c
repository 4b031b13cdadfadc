/* A mutex or a read-write lock is released just as a waiter's deadline passes, with a patient
 * waiter behind it. The wake-up must reach that one, a call that timed out holds nothing, and the
 * lock ends up idle. */
#include "workloads.h"

enum way { MUTEX, WRITERS, HASTY_READER, PATIENT_READER, WAYS };
enum { ROUNDS = 2000, PATIENCE_US = 100 };

static struct counter c;
static pthread_rwlock_t rwlock;
static pthread_barrier_t barrier;

static int acquire(enum way way, int reads, const struct timespec* t) {
  if (way == MUTEX) {
    return t ? pthread_mutex_timedlock(&c.mutex, t) : pthread_mutex_lock(&c.mutex);
  }
  if (reads) {
    return t ? pthread_rwlock_timedrdlock(&rwlock, t) : pthread_rwlock_rdlock(&rwlock);
  }
  return t ? pthread_rwlock_timedwrlock(&rwlock, t) : pthread_rwlock_wrlock(&rwlock);
}

static void release(enum way way) {
  OK(way == MUTEX ? pthread_mutex_unlock(&c.mutex) : pthread_rwlock_unlock(&rwlock));
}

static void* waiter(void* hasty) {
  for (int round = 0; round < ROUNDS / slowdown(); round++) {
    const enum way way = round % WAYS;
    pthread_barrier_wait(&barrier);
    const struct timespec soon = after_us(CLOCK_REALTIME, PATIENCE_US);
    int result = acquire(way, way == (hasty ? HASTY_READER : PATIENT_READER), hasty ? &soon : NULL);
    if (result == 0) {
      bump_locked(&c, 0);
      release(way);
    } else {
      CHECK(hasty && result == ETIMEDOUT);
    }
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

int main(void) {
  begin();
  OK(pthread_barrier_init(&barrier, NULL, 3));
  pthread_t hasty = spawn(waiter, &barrier), patient = spawn(waiter, NULL);
  for (int round = 0; round < ROUNDS / slowdown(); round++) {
    OK(acquire(round % WAYS, 0, NULL));
    pthread_barrier_wait(&barrier);
    bump_locked(&c, PATIENCE_US / 2 + round / WAYS % PATIENCE_US);
    release(round % WAYS);
    pthread_barrier_wait(&barrier);
  }
  join(hasty);
  join(patient);
  CHECK(c.value >= 2 * ROUNDS / slowdown());
  OK(pthread_rwlock_trywrlock(&rwlock));
  OK(pthread_mutex_destroy(&c.mutex));
  return 0;
}
