/* A thread that keeps failing to get a mutex is frozen by a signal at any point of its calls. The
 * holder must still be able to unlock it, and others to take it and to block on it. */
#include "blocking.h"

enum { ROUNDS = 400 };

static struct counter counters[ROUNDS];
static atomic_int wanted = -1, trying = -1;

static void* contender(void* arg) {
  for (int round = 0; round < ROUNDS / slowdown(); round++) {
    AWAIT(wanted >= round);
    pthread_mutex_t* mutex = &counters[round].mutex;
    trying = round;
    for (int tries = 0; wanted == round; tries++) {
      const struct timespec soon = after_us(CLOCK_REALTIME, tries % 4 * round % 100);
      int result = pthread_mutex_timedlock(mutex, &soon);
      CHECK(result == ETIMEDOUT || (result == 0 && pthread_mutex_unlock(mutex) == 0));
    }
  }
  return arg;
}

int main(void) {
  begin();
  pthread_t thread = spawn(contender, NULL);
  for (int round = 0; round < ROUNDS / slowdown(); round++) {
    struct counter* c = &counters[round];
    if (round % 2) {
      warm(&c->mutex);
    }
    OK(pthread_mutex_lock(&c->mutex));
    wanted = round;
    AWAIT(trying == round);
    spin(round * 200);
    freeze(thread);
    OK(pthread_mutex_unlock(&c->mutex));
    OK(try_and_release(&c->mutex));
    OK(pthread_mutex_lock(&c->mutex));
    pthread_t other = spawn(bump_once, c);
    bump_locked(c, 100);
    OK(pthread_mutex_unlock(&c->mutex));
    join(other);
    CHECK_EQ(c->value, 2);
    thaw();
  }
  wanted = ROUNDS;
  join(thread);
  return 0;
}
