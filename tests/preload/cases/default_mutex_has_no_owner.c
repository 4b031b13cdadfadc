/* glibc does not track who holds a default or adaptive mutex. Its holder can lock it again and
 * block until someone else unlocks it, and a condition wait accepts it when it is free or held by
 * another thread, and returns with it held. */
#include "blocking.h"

static struct counter c;
static pthread_cond_t cond;
static atomic_int relocked;

static void* lock_twice(void* arg) {
  warm(&c.mutex);
  OK(pthread_mutex_lock(&c.mutex));
  OK(pthread_mutex_lock(&c.mutex));
  relocked = 1;
  return arg;
}

static void* wait_without_locking(void* arg) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, 1);
  CHECK_EQ(pthread_cond_timedwait(&cond, &c.mutex, &soon), ETIMEDOUT);
  CHECK_EQ(trylock_elsewhere(&c.mutex), EBUSY);
  OK(pthread_mutex_unlock(&c.mutex));
  return arg;
}

int main(void) {
  begin();
  for (int adaptive = 0; adaptive < 2; adaptive++) {
    init_with_type(&c.mutex, adaptive ? PTHREAD_MUTEX_ADAPTIVE_NP : PTHREAD_MUTEX_NORMAL);
    relocked = 0;
    pthread_t thread = spawn_blocked(lock_twice, NULL);
    CHECK(!relocked);
    OK(pthread_mutex_unlock(&c.mutex));
    join(thread);
    CHECK_EQ(pthread_mutex_trylock(&c.mutex), EBUSY);
    OK(pthread_mutex_unlock(&c.mutex));

    warm(&c.mutex);
    wait_without_locking(NULL);
    warm(&c.mutex);
    OK(pthread_mutex_lock(&c.mutex));
    join(spawn(wait_without_locking, NULL));
    OK(try_and_release(&c.mutex));
    contend(&c);
  }
  return 0;
}
