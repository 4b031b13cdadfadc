/* For the cases about read-write locks that are almost only read. */
#pragma once

#include "blocking.h"

/* Makes it likely that readers no longer write to the lock. */
static inline void* read_often(void* lock) {
  for (int i = 0; i < 2 * WARM_PAIRS; i++) {
    OK(pthread_rwlock_rdlock(lock));
    OK(pthread_rwlock_unlock(lock));
  }
  return NULL;
}

static inline void* read_and_keep(void* lock) {
  read_often(lock);
  OK(pthread_rwlock_rdlock(lock));
  return NULL;
}

static inline void* release_rwlock(void* lock) {
  OK(pthread_rwlock_unlock(lock));
  return NULL;
}

static inline void* write_once(void* lock) {
  OK(pthread_rwlock_wrlock(lock));
  return release_rwlock(lock);
}

static inline void* try_writing(void* lock) {
  intptr_t result = pthread_rwlock_trywrlock(lock);
  return result == 0 ? release_rwlock(lock) : (void*)result;
}

/* What trywrlock returns, which must be the same here and in a new thread. */
static inline int try_writing_anywhere(pthread_rwlock_t* lock) {
  void* elsewhere = join(spawn(try_writing, lock));
  CHECK_EQ(try_writing(lock), elsewhere);
  return (int)(intptr_t)elsewhere;
}
