/* Workloads that notice broken exclusion or a lost wake-up. */
#pragma once

#include "harness.h"

/* All-zero bytes are a valid counter with a default mutex. */
struct counter {
  pthread_mutex_t mutex;
  volatile long value;
  volatile int occupied;
};

static inline void bump_locked(struct counter* c, long nap_us) {
  CHECK(!c->occupied);
  c->occupied = 1;
  long before = c->value;
  if (nap_us) {
    sleep_us(nap_us);
  } else {
    spin(8);
  }
  c->value = before + 1;
  c->occupied = 0;
}

static inline void bump_slowly(struct counter* c, long nap_us) {
  OK(pthread_mutex_lock(&c->mutex));
  bump_locked(c, nap_us);
  OK(pthread_mutex_unlock(&c->mutex));
}

static inline void bump(struct counter* c) { bump_slowly(c, 0); }

enum { CONTEND_BUMPS = 2000 };

/* Naps now and then with the mutex held, so that rivals have to block. */
static inline void* bump_many(void* counter) {
  for (int i = 0; i < CONTEND_BUMPS; i++) {
    bump_slowly(counter, i % 500 == 0 ? 200 : 0);
  }
  return NULL;
}

/* The caller and two new threads fight over the counter. */
static inline void contend(struct counter* c) {
  long before = c->value;
  pthread_t first = spawn(bump_many, c), second = spawn(bump_many, c);
  bump_many(c);
  join(first);
  join(second);
  CHECK_EQ(c->value - before, 3 * CONTEND_BUMPS);
}

struct rally {
  pthread_mutex_t* mutex;
  pthread_cond_t* cond;
  volatile int strokes;
};

enum { RALLY_TURNS = 200 };

static inline void play_side(struct rally* r, int side) {
  for (int i = 0; i < RALLY_TURNS; i++) {
    OK(pthread_mutex_lock(r->mutex));
    while (r->strokes % 2 != side) {
      OK(pthread_cond_wait(r->cond, r->mutex));
    }
    r->strokes++;
    OK(pthread_cond_signal(r->cond));
    OK(pthread_mutex_unlock(r->mutex));
  }
}

static inline void* play_odd_side(void* rally) {
  play_side(rally, 1);
  return NULL;
}

/* The caller and a new thread take strict turns using this mutex and cond. */
static inline void take_turns(pthread_mutex_t* mutex, pthread_cond_t* cond) {
  struct rally r = {mutex, cond, 0};
  pthread_t partner = spawn(play_odd_side, &r);
  play_side(&r, 0);
  join(partner);
  CHECK_EQ(r.strokes, 2 * RALLY_TURNS);
}

struct takeover {
  int count;
  struct counter* counters;
  long* owner_bumps;
  void (*owner_setup)(void);
  atomic_int warmed, wanted, reached;
};

static inline void* takeover_owner(void* arg) {
  struct takeover* t = arg;
  if (t->owner_setup) {
    t->owner_setup();
  }
  for (int i = 0; i < t->count; i++) {
    warm(&t->counters[i].mutex);
  }
  t->warmed = 1;
  for (int i; (i = t->wanted) < t->count;) {
    bump(&t->counters[i]);
    t->owner_bumps[i]++;
    atomic_store_explicit(&t->reached, i, memory_order_release);
  }
  return NULL;
}

/* A new thread warms `count` mutexes. The caller then barges in on each while
 * that thread is locking it flat out. Both callbacks may be NULL: the first
 * runs in the new thread before warming, the second in the caller after it. */
static inline void take_over_busy_mutexes(int count, void (*owner_setup)(void),
                                          void (*after_warming)(void)) {
  enum { VISITS = 50 };
  struct takeover t = {
      count, calloc(count, sizeof(struct counter)), calloc(count, sizeof(long)), owner_setup, 0, 0,
      -1};
  CHECK(t.counters && t.owner_bumps);
  pthread_t owner = spawn(takeover_owner, &t);
  AWAIT(t.warmed);
  if (after_warming) {
    after_warming();
  }
  for (int i = 0; i < count; i++) {
    t.wanted = i;
    AWAIT(t.reached == i);
    for (int visit = 0; visit < VISITS; visit++) {
      bump_slowly(&t.counters[i], visit == 0 && i % 8 == 0 ? 50 : 0);
    }
  }
  t.wanted = count;
  join(owner);
  for (int i = 0; i < count; i++) {
    CHECK_EQ(t.counters[i].value, t.owner_bumps[i] + VISITS);
    OK(pthread_mutex_destroy(&t.counters[i].mutex));
  }
  free(t.counters);
  free(t.owner_bumps);
}
