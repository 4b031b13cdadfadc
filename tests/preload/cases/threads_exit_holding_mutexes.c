/* Thousands of threads each exit with a mutex held, which is then freed. They leave no memory
 * behind. */
#include "footprint.h"
#include "harness.h"

static void* use_and_keep(void* mutex) {
  OK(try_and_release(mutex));
  OK(pthread_mutex_lock(mutex));
  return NULL;
}

static void abandon_mutexes(int count) {
  while (count-- > 0) {
    pthread_mutex_t* mutex = calloc(1, sizeof *mutex);
    join(spawn(use_and_keep, mutex));
    CHECK_EQ(pthread_mutex_trylock(mutex), EBUSY);
    free(mutex);
  }
}

int main(void) {
  begin();
  abandon_mutexes(100);
  const long before = anonymous_kib();
  abandon_mutexes(3000);
  CHECK(anonymous_kib() - before < 512);
  return 0;
}
