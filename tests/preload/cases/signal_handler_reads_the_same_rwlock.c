/* A handler, such as a profiler's, takes a read lock at any point of its own thread's calls on that
 * lock. No hold may be left over, so a writer gets in at the end. */
#include "blocking.h"

enum { ROUNDS = 20, SIGNALS_PER_ROUND = 100 };

static pthread_rwlock_t locks[ROUNDS];
static atomic_int current;

static void read_once(void) {
  pthread_rwlock_t* lock = &locks[current % ROUNDS];
  OK(pthread_rwlock_rdlock(lock));
  OK(pthread_rwlock_unlock(lock));
}

static void on_signal(int signo) {
  read_once();
  (void)signo;
}

static void* keep_reading(void* arg) {
  while (current < ROUNDS) {
    read_once();
  }
  return arg;
}

int main(void) {
  begin();
  handle(SIGUSR1, on_signal);
  pthread_t reader = spawn(keep_reading, NULL);
  for (; current < ROUNDS; current++) {
    for (int i = 0; i < SIGNALS_PER_ROUND; i++) {
      OK(pthread_kill(reader, SIGUSR1));
      sleep_us(1);
    }
  }
  join(reader);
  for (int i = 0; i < ROUNDS; i++) {
    OK(pthread_rwlock_trywrlock(&locks[i]));
  }
  return 0;
}
