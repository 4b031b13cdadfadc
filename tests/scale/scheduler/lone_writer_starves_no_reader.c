/* Where writers are preferred, one that comes straight back leaves a waiting reader its turn. */
#include "crowd.h"

enum { WRITES = 500 };

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_int writes, turns;

static void* count_turns(void* arg) {
  for (int seen = 0;; sleep_us(100)) {
    OK(pthread_rwlock_rdlock(&lock));
    turns += writes != seen;
    seen = writes;
    release_rwlock(&lock);
  }
  return arg;
}

int main(void) {
  begin();
  pin(1);
  spawn(count_turns, NULL);
  pin(0);
  while (writes < WRITES) {
    OK(pthread_rwlock_wrlock(&lock));
    writes++;
    sleep_ms(1);
    release_rwlock(&lock);
  }
  CONCLUDE(turns >= WRITES / 5, "the reader had %d turns in %d writes\n", turns, WRITES);
}
