/* For the cases where one lock is reached by two addresses. glibc cannot wake a sleeper from the
 * other address, but it does exclude. */
#pragma once

#include "rwlocks.h"

struct two_kinds {
  pthread_mutex_t mutex;
  pthread_rwlock_t rwlock;
};

static inline void expect_the_same_locks(struct two_kinds* one, struct two_kinds* other) {
  warm(&one->mutex);
  OK(pthread_mutex_lock(&one->mutex));
  CHECK_EQ(pthread_mutex_trylock(&other->mutex), EBUSY);
  CHECK_EQ(trylock_elsewhere(&other->mutex), EBUSY);
  OK(pthread_mutex_unlock(&other->mutex));
  OK(trylock_elsewhere(&one->mutex));

  read_and_keep(&one->rwlock);
  CHECK_EQ(try_writing_anywhere(&other->rwlock), EBUSY);
  release_rwlock(&other->rwlock);
  OK(try_writing_anywhere(&one->rwlock));
}
