/* Threads share an interpreter-style big lock made of a flag and one signal per release; one of
 * them waits with deadlines that keep expiring. After each burst all meet at a barrier, so a single
 * lost signal leaves one asleep for good. */
#include "workloads.h"

enum { THREADS = 4, BURSTS = 400, TURNS = 8 };

static pthread_mutex_t mutex;
static pthread_cond_t vacant;
static pthread_barrier_t burst_over;
static int taken;
static struct counter work;

static void acquire(int hasty) {
  OK(pthread_mutex_lock(&mutex));
  while (taken) {
    struct timespec now = after_ms(CLOCK_REALTIME, 0);
    int result =
        hasty ? pthread_cond_timedwait(&vacant, &mutex, &now) : pthread_cond_wait(&vacant, &mutex);
    CHECK(result == 0 || (hasty && result == ETIMEDOUT));
  }
  taken = 1;
  OK(pthread_mutex_unlock(&mutex));
}

static void release(int signal_inside) {
  OK(pthread_mutex_lock(&mutex));
  taken = 0;
  if (signal_inside) {
    OK(pthread_cond_signal(&vacant));
  }
  OK(pthread_mutex_unlock(&mutex));
  if (!signal_inside) {
    OK(pthread_cond_signal(&vacant));
  }
}

static void* worker(void* hasty) {
  for (int burst = 0; burst < BURSTS / slowdown(); burst++) {
    /* With a single turn each, no later signal can hide a lost one. */
    int turns = burst % 2 ? 1 : TURNS;
    for (int turn = 0; turn < turns; turn++) {
      acquire(hasty != NULL);
      bump_locked(&work, turn == turns - 1 ? 1 : 0);
      release((burst + turn) % 3);
    }
    pthread_barrier_wait(&burst_over);
  }
  return NULL;
}

int main(void) {
  begin();
  warm(&mutex);
  OK(pthread_barrier_init(&burst_over, NULL, THREADS));
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    threads[i] = spawn(worker, (void*)(intptr_t)(i == 0));
  }
  for (int i = 0; i < THREADS; i++) {
    join(threads[i]);
  }
  CHECK_EQ(work.value, THREADS * (BURSTS / slowdown() / 2) * (TURNS + 1));
  return 0;
}
