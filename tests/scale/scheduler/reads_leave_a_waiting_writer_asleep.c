/* While a writer waits for one long reader, other reads do not wake it. */
#include "crowd.h"

static pthread_rwlock_t lock;

static void* write_and_count_sleeps(void* arg) {
  const long before = sleeps();
  write_once(arg);
  return (void*)(sleeps() - before);
}

int main(void) {
  begin();
  join(spawn(read_and_keep, &lock));
  const pthread_t writer = spawn_blocked(write_and_count_sleeps, &lock);
  for (int i = 0; i < 200; i++) {
    OK(pthread_rwlock_rdlock(&lock));
    release_rwlock(&lock);
    sleep_us(100);
  }
  release_rwlock(&lock);
  const long slept = (long)join(writer);
  CONCLUDE(slept < 20, "the writer slept %ld times\n", slept);
}
