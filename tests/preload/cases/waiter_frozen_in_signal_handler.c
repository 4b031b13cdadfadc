/* As in a stop-the-world collector, a thread is frozen by a signal while it is blocked on a mutex
 * or a condition variable. It must not be given the mutex, however long it has waited, and those
 * queued before and behind it must get through without it. */
#include "blocking.h"

static struct counter c;
static pthread_cond_t cond;
static int go;

static void* wait_and_bump(void* arg) {
  OK(pthread_mutex_lock(&c.mutex));
  while (!go) {
    OK(pthread_cond_wait(&cond, &c.mutex));
  }
  bump_locked(&c, 0);
  OK(pthread_mutex_unlock(&c.mutex));
  return arg;
}

static void freeze_one_of_three(int victim, int on_cond) {
  pthread_t threads[3];
  c.value = go = 0;
  warm(&c.mutex);
  if (!on_cond) {
    OK(pthread_mutex_lock(&c.mutex));
  }
  for (int i = 0; i < 3; i++) {
    threads[i] = spawn_blocked(on_cond ? wait_and_bump : bump_once, &c);
  }
  freeze(threads[victim]);
  if (on_cond) {
    OK(pthread_mutex_lock(&c.mutex));
    go = 1;
    OK(pthread_cond_broadcast(&cond));
  }
  OK(pthread_mutex_unlock(&c.mutex));
  join(threads[(victim + 1) % 3]);
  join(threads[(victim + 2) % 3]);
  OK(trylock_elsewhere(&c.mutex));
  contend(&c);
  thaw();
  join(threads[victim]);
  CHECK_EQ(c.value, 3 + 3 * CONTEND_BUMPS);
}

int main(void) {
  begin();
  for (int round = 0; round < 6; round++) {
    freeze_one_of_three(round % 3, round / 3);
  }
  OK(pthread_mutex_destroy(&c.mutex));
  return 0;
}
