/* While a writer waits, a default read-write lock still admits readers, both nested and new, as
 * glibc prefers readers. One made writer-preferring turns new readers away. Either way the writer
 * enters only after the last reader. */
#include "harness.h"

static atomic_int writer_started, written;

static void* writer(void* lock) {
  writer_started = 1;
  OK(pthread_rwlock_wrlock(lock));
  written = 1;
  OK(pthread_rwlock_unlock(lock));
  return NULL;
}

static void* try_reading(void* lock) {
  intptr_t result = pthread_rwlock_tryrdlock(lock);
  if (result == 0) {
    OK(pthread_rwlock_unlock(lock));
  }
  return (void*)result;
}

static pthread_t read_with_writer_waiting(pthread_rwlock_t* lock) {
  warm_rwlock(lock);
  OK(pthread_rwlock_rdlock(lock));
  writer_started = written = 0;
  pthread_t thread = spawn(writer, lock);
  AWAIT(writer_started);
  sleep_ms(30);
  return thread;
}

static void let_writer_in(pthread_rwlock_t* lock, pthread_t thread) {
  sleep_ms(5);
  CHECK(!written);
  OK(pthread_rwlock_unlock(lock));
  join(thread);
  CHECK(written);
}

int main(void) {
  begin();
  pthread_rwlock_t usual = PTHREAD_RWLOCK_INITIALIZER;
  pthread_t thread = read_with_writer_waiting(&usual);
  for (int i = 0; i < 1000; i++) {
    OK(pthread_rwlock_rdlock(&usual));
  }
  OK(join(spawn(try_reading, &usual)));
  for (int i = 0; i < 1000; i++) {
    OK(pthread_rwlock_unlock(&usual));
  }
  let_writer_in(&usual, thread);

  pthread_rwlock_t strict[2] = {PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
  pthread_rwlockattr_t attr;
  OK(pthread_rwlockattr_init(&attr));
  OK(pthread_rwlockattr_setkind_np(&attr, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP));
  OK(pthread_rwlock_init(&strict[1], &attr));
  for (int i = 0; i < 2; i++) {
    thread = read_with_writer_waiting(&strict[i]);
    for (int tries = 0; tries < 500 && join(spawn(try_reading, &strict[i])) == NULL; tries++) {
      sleep_ms(2);
    }
    CHECK_EQ(join(spawn(try_reading, &strict[i])), EBUSY);
    let_writer_in(&strict[i], thread);
  }
  return 0;
}
