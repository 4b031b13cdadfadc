/* A default mutex serves as a binary semaphore: one thread locks, another unlocks. As on glibc,
 * that unlock returns 0 and really releases it, and a thread that locks twice blocks until someone
 * else unlocks. */
#include "workloads.h"

enum { ROUNDS = 1000 };

static pthread_mutex_t ping, pong;
static volatile int strokes;

static void* partner(void* arg) {
  for (int i = 0; i < ROUNDS; i++) {
    OK(pthread_mutex_lock(&ping));
    CHECK_EQ(strokes++, 2 * i + 1);
    OK(pthread_mutex_unlock(&pong));
  }
  return arg;
}

int main(void) {
  begin();
  static struct counter handed;
  warm(&handed.mutex);
  OK(pthread_mutex_lock(&handed.mutex));
  OK(unlock_elsewhere(&handed.mutex));
  OK(trylock_elsewhere(&handed.mutex));
  OK(pthread_mutex_trylock(&handed.mutex));
  CHECK_EQ(trylock_elsewhere(&handed.mutex), EBUSY);
  OK(pthread_mutex_unlock(&handed.mutex));
  contend(&handed);

  warm(&ping);
  warm(&pong);
  OK(pthread_mutex_lock(&ping));
  OK(pthread_mutex_lock(&pong));
  pthread_t thread = spawn(partner, NULL);
  for (int i = 0; i < ROUNDS; i++) {
    CHECK_EQ(strokes++, 2 * i);
    OK(pthread_mutex_unlock(&ping));
    OK(pthread_mutex_lock(&pong));
  }
  join(thread);
  CHECK_EQ(strokes, 2 * ROUNDS);
  return 0;
}
