/* A writer arrives at a lock that has only been read, thousands of times, while readers are taking
 * it flat out. It must exclude them all, whether it blocks, tries or has a deadline. */
#include "rwlocks.h"

enum { LOCKS = 150, READERS = 2 };

static struct {
  pthread_rwlock_t lock;
  volatile int left, right;
} pairs[LOCKS];
static atomic_int current, warmed[LOCKS];

static void* reader(void* arg) {
  for (int i = 0; i < LOCKS; i++) {
    read_often(&pairs[i].lock);
    warmed[i]++;
    for (int reads = 1; current <= i; reads++) {
      OK(pthread_rwlock_rdlock(&pairs[i].lock));
      const int seen = pairs[i].left;
      spin(8);
      CHECK_EQ(pairs[i].right, seen);
      release_rwlock(&pairs[i].lock);
      if (reads % 2000 == 0) {
        sleep_us(20); /* Readers are preferred, and could keep the writer out for ever. */
      }
    }
  }
  return arg;
}

int main(void) {
  begin();
  const struct timespec far = after_ms(CLOCK_REALTIME, 60000);
  pthread_t threads[READERS];
  for (int i = 0; i < READERS; i++) {
    threads[i] = spawn(reader, NULL);
  }
  for (int i = 0; i < LOCKS; current = ++i) {
    pthread_rwlock_t* lock = &pairs[i].lock;
    AWAIT(warmed[i] == READERS);
    if (i % 3 == 0) {
      AWAIT(pthread_rwlock_trywrlock(lock) == 0);
    } else {
      OK(i % 3 == 1 ? pthread_rwlock_wrlock(lock) : pthread_rwlock_timedwrlock(lock, &far));
    }
    pairs[i].left++;
    sleep_us(50);
    pairs[i].right++;
    release_rwlock(lock);
  }
  for (int i = 0; i < READERS; i++) {
    join(threads[i]);
  }
  return 0;
}
