/* A mutex made recursive by its static initialiser alone nests 70,000 deep through lock, trylock
 * and timedlock. It stays closed to other threads until the very last unlock, and one unlock too
 * many returns EPERM. */
#include "workloads.h"

enum { DEPTH = 70000 };

static struct counter c = {.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

int main(void) {
  begin();
  const struct timespec long_ago = {1, 0};
  for (int pass = 0; pass < 2; pass++) {
    warm(&c.mutex);
    for (int i = 0; i < DEPTH; i++) {
      OK(i % 3 == 0   ? pthread_mutex_lock(&c.mutex)
         : i % 3 == 1 ? pthread_mutex_trylock(&c.mutex)
                      : pthread_mutex_timedlock(&c.mutex, &long_ago));
    }
    CHECK_EQ(unlock_elsewhere(&c.mutex), EPERM);
    long before = c.value;
    pthread_t rival = spawn(bump_many, &c);
    sleep_ms(10);
    for (int i = 1; i < DEPTH; i++) {
      OK(pthread_mutex_unlock(&c.mutex));
    }
    CHECK_EQ(trylock_elsewhere(&c.mutex), EBUSY);
    CHECK_EQ(c.value, before);
    OK(pthread_mutex_unlock(&c.mutex));
    join(rival);
    CHECK_EQ(c.value, before + CONTEND_BUMPS);
    CHECK_EQ(pthread_mutex_unlock(&c.mutex), EPERM);
  }
  return 0;
}
