/* For the symbol look-up cases: mixes looked-up lock functions with direct calls on one mutex and
 * one condition variable. */
#pragma once

#include <dlfcn.h>

#include "workloads.h"

struct looked_up {
  int (*lock)(pthread_mutex_t*), (*trylock)(pthread_mutex_t*), (*unlock)(pthread_mutex_t*);
  int (*wait)(pthread_cond_t*, pthread_mutex_t*), (*signal)(pthread_cond_t*);
};

static inline void mix_with_direct_calls(void* (*find)(const char* name)) {
  const struct looked_up f = {find("pthread_mutex_lock"), find("pthread_mutex_trylock"),
                              find("pthread_mutex_unlock"), find("pthread_cond_wait"),
                              find("pthread_cond_signal")};
  CHECK(f.lock && f.trylock && f.unlock && f.wait && f.signal);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

  warm(&mutex);
  OK(pthread_mutex_lock(&mutex));
  CHECK_EQ(f.trylock(&mutex), EBUSY);
  OK(f.unlock(&mutex));
  OK(f.trylock(&mutex));
  CHECK_EQ(pthread_mutex_trylock(&mutex), EBUSY);
  OK(pthread_mutex_unlock(&mutex));

  struct rally r = {&mutex, &cond, 0};
  pthread_t direct_caller = spawn(play_odd_side, &r);
  for (int i = 0; i < RALLY_TURNS; i++) {
    OK(f.lock(&mutex));
    while (r.strokes % 2 != 0) {
      OK(f.wait(&cond, &mutex));
    }
    r.strokes++;
    OK(f.signal(&cond));
    OK(f.unlock(&mutex));
  }
  join(direct_caller);
  CHECK_EQ(r.strokes, 2 * RALLY_TURNS);
}
