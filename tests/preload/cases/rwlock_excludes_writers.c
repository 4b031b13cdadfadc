/* Readers and writers share a lock that one thread had to itself before. No reader may see a
 * half-done update and no update may be lost. As on glibc, a read hold can be released by a thread
 * other than the one that took it. */
#include "harness.h"

enum { THREADS = 4, OPERATIONS = 20000, WRITE_EVERY = 10 };

static pthread_rwlock_t lock, handed;
static volatile long left, right;

static void* user(void* arg) {
  for (int i = 0; i < OPERATIONS; i++) {
    int writes = i % WRITE_EVERY == 0;
    OK(writes ? pthread_rwlock_wrlock(&lock) : pthread_rwlock_rdlock(&lock));
    long seen = left;
    CHECK_EQ(right, seen);
    if (writes) {
      left = ++seen;
    }
    if (i % 2000 < 2) {
      sleep_us(100);
    }
    if (writes) {
      right = seen;
    }
    CHECK_EQ(left, seen);
    OK(pthread_rwlock_unlock(&lock));
  }
  return arg;
}

static void* release_handed(void* arg) {
  OK(pthread_rwlock_unlock(&handed));
  return arg;
}

int main(void) {
  begin();
  warm_rwlock(&lock);
  pthread_t others[THREADS - 1];
  for (int i = 0; i < THREADS - 1; i++) {
    others[i] = spawn(user, NULL);
  }
  user(NULL);
  for (int i = 0; i < THREADS - 1; i++) {
    join(others[i]);
  }
  CHECK_EQ(left, THREADS * OPERATIONS / WRITE_EVERY);

  warm_rwlock(&handed);
  OK(pthread_rwlock_rdlock(&handed));
  OK(pthread_rwlock_rdlock(&handed));
  join(spawn(release_handed, NULL));
  CHECK_EQ(pthread_rwlock_trywrlock(&handed), EBUSY);
  join(spawn(release_handed, NULL));
  OK(pthread_rwlock_trywrlock(&handed));
  return 0;
}
