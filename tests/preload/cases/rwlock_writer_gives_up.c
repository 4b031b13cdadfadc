/* Readers queue behind a timed writer on a writer-preferring lock that stays read-held. When the
 * writer times out they must all get in, with no unlock to wake them. */
#include "rwlocks.h"

enum { READERS = 3 };

static void* write_briefly(void* lock) {
  const struct timespec soon = after_ms(CLOCK_MONOTONIC, 50);
  CHECK_EQ(pthread_rwlock_clockwrlock(lock, CLOCK_MONOTONIC, &soon), ETIMEDOUT);
  return NULL;
}

int main(void) {
  begin();
  for (int warmed = 0; warmed < 2; warmed++) {
    pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pthread_t readers[READERS];
    if (warmed) {
      read_often(&lock);
    }
    OK(pthread_rwlock_rdlock(&lock));
    pthread_t writer = spawn(write_briefly, &lock);
    sleep_ms(10);
    for (int i = 0; i < READERS; i++) {
      readers[i] = spawn(read_often, &lock);
    }
    join(writer);
    for (int i = 0; i < READERS; i++) {
      join(readers[i]);
    }
    CHECK_EQ(try_writing_anywhere(&lock), EBUSY);
    release_rwlock(&lock);
    OK(try_writing_anywhere(&lock));
  }
  return 0;
}
