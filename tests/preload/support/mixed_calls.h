/* For the cases where lock functions are reached by some other road than a direct call. Both roads
 * must lead to the same mutexes, condition variables and read-write locks. */
#pragma once

#include <dlfcn.h>

#include "rwlocks.h"

struct looked_up {
  int (*lock)(pthread_mutex_t*), (*trylock)(pthread_mutex_t*), (*unlock)(pthread_mutex_t*);
  int (*wait)(pthread_cond_t*, pthread_mutex_t*), (*signal)(pthread_cond_t*);
  int (*trywrlock)(pthread_rwlock_t*), (*wrlock)(pthread_rwlock_t*), (*leave)(pthread_rwlock_t*);
};

struct mixed {
  struct looked_up f;
  struct counter counter;
  pthread_rwlock_t rwlock;
  volatile long written;
};

static inline void* update_by_other_road(void* arg) {
  struct mixed* m = arg;
  for (int i = 0; i < CONTEND_BUMPS; i++) {
    OK(m->f.lock(&m->counter.mutex));
    bump_locked(&m->counter, i % 500 == 0 ? 200 : 0);
    OK(m->f.unlock(&m->counter.mutex));
    OK(m->f.wrlock(&m->rwlock));
    m->written++;
    OK(m->f.leave(&m->rwlock));
  }
  return NULL;
}

static inline void contend_by_both_roads(struct mixed* m) {
  const pthread_t other = spawn(update_by_other_road, m);
  for (int i = 0; i < CONTEND_BUMPS; i++) {
    bump_slowly(&m->counter, i % 500 == 0 ? 200 : 0);
    OK(pthread_rwlock_wrlock(&m->rwlock));
    const long before = m->written;
    if (i % 500 == 0) {
      sleep_us(200);
    }
    m->written = before + 1;
    OK(pthread_rwlock_unlock(&m->rwlock));
  }
  join(other);
  CHECK_EQ(m->counter.value, 2 * CONTEND_BUMPS);
  CHECK_EQ(m->written, 2 * CONTEND_BUMPS);
}

static inline void rally_by_both_roads(const struct looked_up* f, pthread_mutex_t* mutex) {
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
  struct rally r = {mutex, &cond, 0};
  pthread_t direct_caller = spawn(play_odd_side, &r);
  for (int i = 0; i < RALLY_TURNS; i++) {
    OK(f->lock(mutex));
    while (r.strokes % 2 != 0) {
      OK(f->wait(&cond, mutex));
    }
    r.strokes++;
    OK(f->signal(&cond));
    OK(f->unlock(mutex));
  }
  join(direct_caller);
  CHECK_EQ(r.strokes, 2 * RALLY_TURNS);
}

/* `find` is first called while a lock of each kind is in use, and likely to be biased. */
static inline void mix_with_direct_calls(void* (*find)(const char* name)) {
  struct mixed m = {.rwlock = PTHREAD_RWLOCK_INITIALIZER};
  struct flag flag = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
  pthread_mutex_t* mutex = &m.counter.mutex;
  const pthread_t waiter = spawn_blocked(wait_until_ready, &flag);
  warm(mutex);
  OK(pthread_mutex_lock(mutex));
  read_and_keep(&m.rwlock);

  m.f = (struct looked_up){find("pthread_mutex_lock"),    find("pthread_mutex_trylock"),
                           find("pthread_mutex_unlock"),  find("pthread_cond_wait"),
                           find("pthread_cond_signal"),   find("pthread_rwlock_trywrlock"),
                           find("pthread_rwlock_wrlock"), find("pthread_rwlock_unlock")};
  CHECK_EQ(m.f.trylock(mutex), EBUSY);
  OK(m.f.unlock(mutex));
  OK(m.f.trylock(mutex));
  CHECK_EQ(trylock_elsewhere(mutex), EBUSY);
  OK(pthread_mutex_unlock(mutex));
  CHECK_EQ(m.f.trywrlock(&m.rwlock), EBUSY);
  OK(m.f.leave(&m.rwlock));
  OK(m.f.lock(&flag.mutex));
  flag.ready = 1;
  OK(m.f.signal(&flag.cond));
  OK(m.f.unlock(&flag.mutex));
  join(waiter);

  warm(mutex);
  contend_by_both_roads(&m);
  rally_by_both_roads(&m.f, mutex);
}
