/* Which cycles of mutexes can block. */
#include <threads.h>

#include "scene.h"

SCENE(inverted_two_locks) { IN_TURN(forward, backward); }

SCENE(clean_one_order) { IN_TURN(forward, forward); }

static void forward_after_long_use(void) {
  for (int i = 0; i < 100000; i++) {
    HOLDING(&culprit_a, );
    HOLDING(&culprit_b, );
  }
  forward();
}
SCENE(inverted_after_long_bias) { IN_TURN(forward_after_long_use, backward); }

/* ---- Length ---- */

SCENE(inverted_three_locks) { IN_TURN(forward, b_then_c, c_then_a); }

static void forward_and_on(void) { forward(), b_then_c(); }
SCENE(clean_three_locks_in_two_threads) { IN_TURN(forward_and_on, c_then_a); }
SCENE(inverted_three_locks_with_a_thread_to_spare) {
  IN_TURN(forward_and_on, forward_and_on, c_then_a);
}

enum { PHILOSOPHERS = 300 };
static pthread_mutex_t culprit_forks[PHILOSOPHERS];
static void dine(void) { NEST(&culprit_forks[actor], &culprit_forks[(actor + 1) % PHILOSOPHERS]); }
SCENE(inverted_ring_of_hundreds) { run_in_each(PHILOSOPHERS, dine); }

enum { HELD = 20000 };
static pthread_mutex_t bystanders[HELD];
static void forward_with_full_hands(void) {
  for (int i = 0; i < HELD; i++) {
    LOCK(&bystanders[i]);
  }
  forward();
  for (int i = 0; i < HELD; i++) {
    UNLOCK(&bystanders[i]);
  }
}
SCENE(inverted_with_thousands_held) { IN_TURN(forward_with_full_hands, backward); }

/* A hold that the checker lost track of would make its unlock a foreign one. */
static void juggle(void) {
  enum { BALLS = 100 };
  int is_held[BALLS] = {0};
  unsigned seed = 1;
  for (int balls = 1; balls <= BALLS; balls++) {
    for (int turn = 0; turn < 300; turn++) {
      const int ball = rand_r(&seed) % balls;
      is_held[ball] ^= 1;
      OK((is_held[ball] ? pthread_mutex_trylock : pthread_mutex_unlock)(&bystanders[ball]));
    }
  }
  for (int ball = 0; ball < BALLS; ball++) {
    OK(is_held[ball] ? pthread_mutex_unlock(&bystanders[ball]) : 0);
  }
}
SCENE(clean_released_in_any_order) { IN_TURN(juggle, juggle); }

static void forward_around_another(void) { HOLDING(&culprit_a, NEST(&bystander, &culprit_b)); }
SCENE(inverted_around_another_lock) { IN_TURN(forward_around_another, backward); }

/* ---- Gates ---- */

static void gated_backward(void) { HOLDING(&gate, backward()); }
static void gated_then_bare(void) { gated_forward(), forward(); }
static void backward_behind_another_gate(void) { HOLDING(&bystander, backward()); }

static void forward_as_the_gate_is_left(void) {
  HOLDING(&gate, LOCK(&culprit_a));
  HOLDING(&culprit_b, );
  UNLOCK(&culprit_a);
}

SCENE(clean_gate_lock) { IN_TURN(gated_forward, gated_backward); }
SCENE(clean_gate_over_two_edges_of_three) { IN_TURN(gated_forward, gated_b_then_c, c_then_a); }
SCENE(inverted_gate_on_one_side) { IN_TURN(gated_forward, backward); }
SCENE(inverted_two_gates) { IN_TURN(gated_forward, backward_behind_another_gate); }
SCENE(inverted_once_gated_and_later_not) { IN_TURN(gated_backward, gated_then_bare); }
SCENE(inverted_gate_left_early) { IN_TURN(forward_as_the_gate_is_left, gated_backward); }

/* ---- Calls that do not block for good ---- */

static void backward_by_trying(void) {
  HOLDING(&culprit_b, OK(pthread_mutex_trylock(&culprit_a)); UNLOCK(&culprit_a));
}
SCENE(clean_trylock_back_off) { IN_TURN(forward, backward_by_trying, forward); }

static void backward_by_a_deadline(void) {
  const struct timespec limit = after_ms(CLOCK_REALTIME, 1000);
  HOLDING(&culprit_b, OK(pthread_mutex_timedlock(&culprit_a, &limit)); UNLOCK(&culprit_a));
}
SCENE(clean_timed_lock) { IN_TURN(forward, backward_by_a_deadline); }

static void backward_from_a_try(void) {
  OK(pthread_mutex_trylock(&culprit_b));
  HOLDING(&culprit_a, );
  UNLOCK(&culprit_b);
}
SCENE(inverted_outer_lock_tried) { IN_TURN(forward, backward_from_a_try); }

static void forward_and_again(void) { HOLDING(&culprit_a, backward()); }
SCENE(clean_reentry) {
  init_mutex(&culprit_a, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
  IN_TURN(forward_and_again, forward_and_again, forward);
}

static void forward_after_reentry(void) {
  HOLDING(&culprit_a, HOLDING(&culprit_a, ); HOLDING(&culprit_b, ));
}
SCENE(inverted_after_reentry) {
  init_mutex(&culprit_a, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
  IN_TURN(forward_after_reentry, backward);
}

SCENE(clean_relock_that_is_refused) {
  init_mutex(&culprit_a, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
  HOLDING(&culprit_a, CHECK_EQ(pthread_mutex_lock(&culprit_a), EDEADLK));
}

static void walk(void) {
  LOCK(&bystanders[0]);
  for (int i = 1; i < 50; i++) {
    LOCK(&bystanders[i * 7 % 50]);
    UNLOCK(&bystanders[(i - 1) * 7 % 50]);
  }
  UNLOCK(&bystanders[49 * 7 % 50]);
}
SCENE(clean_hand_over_hand) { IN_TURN(walk, walk, walk); }

/* ---- Threads that cannot run at once ---- */

SCENE(serial_one_thread) { forward(), backward(); }
SCENE(serial_threads_one_after_another) { finish(start(forward)), finish(start(backward)); }
SCENE(serial_before_the_thread_starts) { forward(), finish(start(backward)); }

static void through_a_grandchild(void) { finish(start(forward)); }
SCENE(serial_after_a_grandchild) { finish(start(through_a_grandchild)), backward(); }

static void backward_when_met(void) { meet(), backward(); }
SCENE(inverted_before_and_after_the_thread_starts) {
  forward();
  const pthread_t thread = start(backward_when_met);
  forward();
  meet();
  finish(thread);
}

static void forward_and_meet(void) { forward(), meet(); }
SCENE(inverted_by_a_detached_thread) {
  OK(pthread_detach(start(forward_and_meet)));
  meet();
  finish(start(backward));
}

static int c11_step(void* step) { return ((Step*)step)(), 0; }
SCENE(serial_c11_threads) {
  thrd_t thread;
  OK(thrd_create(&thread, c11_step, (void*)forward));
  OK(thrd_join(thread, NULL));
  backward();
}

/* ---- Every type ---- */

static void invert_with(int (*set)(pthread_mutexattr_t*, int), int value) {
  init_mutex(&culprit_a, set, value);
  init_mutex(&culprit_b, set, value);
  IN_TURN(forward, backward);
}
SCENE(inverted_adaptive) { invert_with(pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP); }
SCENE(inverted_errorcheck) { invert_with(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK); }
SCENE(inverted_robust) { invert_with(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST); }
SCENE(inverted_inheriting) { invert_with(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT); }
SCENE(inverted_marked_shared) { invert_with(pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED); }

static mtx_t culprit_c11[2];
static void nest_c11(void) {
  OK(mtx_lock(&culprit_c11[actor]));
  OK(mtx_lock(&culprit_c11[!actor]));
  OK(mtx_unlock(&culprit_c11[!actor]));
  OK(mtx_unlock(&culprit_c11[actor]));
}
SCENE(inverted_c11) {
  OK(mtx_init(&culprit_c11[0], mtx_plain));
  OK(mtx_init(&culprit_c11[1], mtx_timed));
  run_in_each(2, nest_c11);
}

/* ---- The end of a wait ---- */

static void wait_on_the_outer(void) {
  HOLDING(&culprit_a, HOLDING(&culprit_b, wait_in_vain(&changed, &culprit_a, 1)));
}
static void wait_on_the_inner(void) {
  HOLDING(&culprit_a, HOLDING(&culprit_b, wait_in_vain(&changed, &culprit_b, 1)));
}
static void forward_after_a_wait(void) {
  HOLDING(&culprit_a, wait_in_vain(&changed, &culprit_a, 1); HOLDING(&culprit_b, ));
}

SCENE(inverted_through_cond_wait) { IN_TURN(forward, wait_on_the_outer); }
SCENE(clean_wait_on_the_inner_lock) { IN_TURN(forward, wait_on_the_inner); }
SCENE(inverted_after_a_wait) { IN_TURN(forward_after_a_wait, backward); }

SCENE(inverted_through_a_wait_in_glibc) {
  pthread_condattr_t attributes;
  OK(pthread_condattr_init(&attributes));
  OK(pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED));
  OK(pthread_cond_init(&changed, &attributes));
  IN_TURN(forward, wait_on_the_outer);
}
