/* A condition variable is destroyed and unmapped straight after a broadcast, while the woken
 * threads still wait for the mutex. Destroy must return 0 and every waiter must come back without
 * touching the variable again. */
#include "harness.h"

enum { ROUNDS = 80, WAITERS = 4 };

static pthread_mutex_t mutex;
static pthread_cond_t* cond;
static atomic_int waiting, woken;

static void* waiter(void* arg) {
  OK(pthread_mutex_lock(&mutex));
  waiting++;
  while (cond) {
    OK(pthread_cond_wait(cond, &mutex));
  }
  woken++;
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

int main(void) {
  begin();
  for (int round = 0; round < ROUNDS; round++) {
    pthread_t threads[WAITERS];
    pthread_cond_t* doomed = cond = map_zeroed(sizeof *cond, MAP_PRIVATE);
    OK(pthread_cond_init(cond, NULL));
    OK(pthread_mutex_init(&mutex, NULL));
    warm(&mutex);
    waiting = woken = 0;
    for (int i = 0; i < WAITERS; i++) {
      threads[i] = spawn(waiter, NULL);
    }
    AWAIT(waiting == WAITERS);

    OK(pthread_mutex_lock(&mutex));
    cond = NULL;
    OK(pthread_cond_broadcast(doomed));
    if (round % 2) {
      OK(pthread_mutex_unlock(&mutex));
    }
    OK(pthread_cond_destroy(doomed));
    OK(munmap(doomed, sizeof *doomed));
    if (round % 2 == 0) {
      CHECK_EQ(woken, 0);
      OK(pthread_mutex_unlock(&mutex));
    }

    for (int i = 0; i < WAITERS; i++) {
      join(threads[i]);
    }
    CHECK_EQ(woken, WAITERS);
    OK(pthread_mutex_destroy(&mutex));
  }
  return 0;
}
