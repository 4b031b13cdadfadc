/* A condition variable is destroyed and unmapped just as its waiters time out, after a broadcast or
 * with none. No waiter may touch it once destroy has returned. */
#include "harness.h"

enum { ROUNDS = 1000, WAITERS = 3, PATIENCE_US = 150 };

static pthread_mutex_t mutex;
static pthread_cond_t* cond;
static pthread_barrier_t barrier;
static atomic_int waiting;

static void* waiter(void* arg) {
  for (int round = 0; round < ROUNDS / slowdown(); round++) {
    pthread_barrier_wait(&barrier);
    OK(pthread_mutex_lock(&mutex));
    waiting++;
    const struct timespec soon = after_us(CLOCK_REALTIME, PATIENCE_US);
    int result = pthread_cond_timedwait(cond, &mutex, &soon);
    CHECK(result == 0 || result == ETIMEDOUT);
    OK(pthread_mutex_unlock(&mutex));
    pthread_barrier_wait(&barrier);
  }
  return arg;
}

int main(void) {
  begin();
  pthread_t threads[WAITERS];
  OK(pthread_barrier_init(&barrier, NULL, WAITERS + 1));
  for (int i = 0; i < WAITERS; i++) {
    threads[i] = spawn(waiter, NULL);
  }
  for (int round = 0; round < ROUNDS / slowdown(); round++) {
    cond = map_zeroed(sizeof *cond, MAP_PRIVATE);
    waiting = 0;
    pthread_barrier_wait(&barrier);
    AWAIT(waiting == WAITERS);
    OK(pthread_mutex_lock(&mutex));
    sleep_us(round % PATIENCE_US);
    if (round % 4 != 0) {
      OK(pthread_cond_broadcast(cond));
    }
    OK(pthread_cond_destroy(cond));
    OK(munmap(cond, sizeof *cond));
    OK(pthread_mutex_unlock(&mutex));
    pthread_barrier_wait(&barrier);
  }
  for (int i = 0; i < WAITERS; i++) {
    join(threads[i]);
  }
  OK(pthread_mutex_destroy(&mutex));
  return 0;
}
