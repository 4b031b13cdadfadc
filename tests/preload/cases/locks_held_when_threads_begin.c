/* A process that has never had a second thread takes locks of every kind, and starts its first
 * while it holds them. They must be held for that thread too, and wake it when released. */
#include "rwlocks.h"

static struct counter plain, nested = {.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
static pthread_rwlock_t read_held, write_held;

int main(void) {
  arm_watchdog();
  warm(&plain.mutex);
  OK(pthread_mutex_lock(&plain.mutex));
  CHECK_EQ(pthread_mutex_trylock(&plain.mutex), EBUSY);
  OK(pthread_mutex_lock(&nested.mutex));
  OK(pthread_mutex_lock(&nested.mutex));
  read_and_keep(&read_held);
  OK(pthread_rwlock_wrlock(&write_held));

  const pthread_t threads[] = {spawn_blocked(bump_once, &plain), spawn_blocked(bump_once, &nested),
                               spawn_blocked(write_once, &read_held),
                               spawn_blocked(write_once, &write_held)};
  OK(pthread_mutex_unlock(&nested.mutex));
  CHECK_EQ(trylock_elsewhere(&nested.mutex), EBUSY);
  CHECK_EQ(plain.value + nested.value, 0);
  OK(pthread_mutex_unlock(&nested.mutex));
  OK(pthread_mutex_unlock(&plain.mutex));
  release_rwlock(&read_held);
  release_rwlock(&write_held);
  for (size_t i = 0; i < sizeof threads / sizeof threads[0]; i++) {
    join(threads[i]);
  }
  CHECK_EQ(plain.value + nested.value, 2);
  return 0;
}
