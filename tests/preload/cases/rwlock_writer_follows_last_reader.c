/* Even where readers are preferred, a blocked writer gets the lock when the last of them leaves. So
 * one reader that unlocks and at once locks again cannot starve it. */
#include "rwlocks.h"

static pthread_rwlock_t lock;
static int written;

static void* writer(void* arg) {
  OK(pthread_rwlock_wrlock(&lock));
  written = 1;
  OK(pthread_rwlock_unlock(&lock));
  return arg;
}

static void reread(int kind, int often) {
  pthread_rwlockattr_t attr;
  OK(pthread_rwlockattr_init(&attr));
  OK(pthread_rwlockattr_setkind_np(&attr, kind));
  OK(pthread_rwlock_init(&lock, &attr));
  written = 0;
  if (often) {
    read_often(&lock);
  }
  OK(pthread_rwlock_rdlock(&lock));
  pthread_t thread = spawn_blocked(writer, NULL);
  OK(pthread_rwlock_unlock(&lock));
  OK(pthread_rwlock_rdlock(&lock));
  CHECK(written);
  OK(pthread_rwlock_unlock(&lock));
  join(thread);
  OK(try_writing(&lock));
}

int main(void) {
  begin();
  for (int round = 0; round < 10; round++) {
    reread(PTHREAD_RWLOCK_PREFER_READER_NP, round % 2);
    reread(PTHREAD_RWLOCK_PREFER_WRITER_NP, round % 2);
    reread(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP, round % 2);
  }
  return 0;
}
