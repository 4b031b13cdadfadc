/* Two tasks that share memory but cannot wake each other fight over a mutex and a read-write lock
 * by trying. Each first uses them alone for long enough to earn a bias. */
#pragma once

#include <sched.h>

#include "rwlocks.h"

struct arena {
  pthread_mutex_t mutex;
  pthread_rwlock_t rwlock;
  volatile long under_mutex, under_rwlock;
  atomic_int arrived;
};

static inline long racing_rounds(void) { return 300000 / slowdown(); }

static inline int race_by_trying(void* memory) {
  struct arena* a = memory;
  a->arrived++;
  AWAIT(a->arrived == 2);
  for (long round = racing_rounds(); round > 0; round--) {
    while (pthread_mutex_trylock(&a->mutex) != 0) {
      sched_yield();
    }
    a->under_mutex++;
    OK(pthread_mutex_unlock(&a->mutex));

    const int writes = round % 1000 == 0;
    while ((writes ? pthread_rwlock_trywrlock : pthread_rwlock_tryrdlock)(&a->rwlock) != 0) {
      sched_yield();
    }
    const long before = a->under_rwlock;
    spin(8);
    CHECK_EQ(a->under_rwlock, before);
    if (writes) {
      a->under_rwlock++;
    }
    OK(pthread_rwlock_unlock(&a->rwlock));
  }
  return 0;
}

static inline void race_against(pid_t rival, struct arena* a) {
  race_by_trying(a);
  OK(status_of(rival));
  CHECK_EQ(a->under_mutex, 2 * racing_rounds());
  CHECK_EQ(a->under_rwlock, 2 * (racing_rounds() / 1000));
}
