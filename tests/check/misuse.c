/* The kinds of finding that are no cycle. */
#include "scene.h"

/* ---- A thread exits ---- */

SCENE(exit_holding_a_mutex) { finish(start(lock_a)); }

static void* lock_argument(void* mutex) {
  LOCK(mutex);
  return NULL;
}
SCENE(exit_holding_in_a_hundred_threads) {
  static pthread_mutex_t culprit_each[100];
  for (int i = 0; i < 100; i++) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, lock_argument, &culprit_each[i]));
    finish(thread);
  }
}

static void sleep_holding_a(void) { lock_a(), meet(), pause(); }
SCENE(exit_holding_when_cancelled) {
  const pthread_t thread = start(sleep_holding_a);
  meet();
  OK(pthread_cancel(thread));
  finish(thread);
}

SCENE(clean_process_exits_with_locks_held) {
  start(sleep_holding_a);
  meet();
  LOCK(&culprit_b);
  exit(0);
}

SCENE(clean_robust_owner_dies) {
  init_mutex(&culprit_a, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  finish(start(lock_a));
  CHECK_EQ(pthread_mutex_lock(&culprit_a), EOWNERDEAD);
  OK(pthread_mutex_consistent(&culprit_a));
  unlock_a();
  OK(pthread_mutex_destroy(&culprit_a));
}

static void unlock_argument(void* mutex) { UNLOCK(mutex); }
static void unlock_at_exit(void) {
  pthread_key_t key;
  OK(pthread_key_create(&key, unlock_argument));
  OK(pthread_setspecific(key, &culprit_a));
  lock_a();
}
SCENE(clean_unlocked_by_a_destructor) { finish(start(unlock_at_exit)); }

static void wait_until_cancelled(void) {
  lock_a();
  pthread_cleanup_push(unlock_argument, &culprit_a);
  meet();
  for (;;) {
    OK(pthread_cond_wait(&changed, &culprit_a));
  }
  pthread_cleanup_pop(0);
}
SCENE(clean_cancelled_in_a_wait) {
  const pthread_t thread = start(wait_until_cancelled);
  meet();
  HOLDING(&culprit_a, OK(pthread_cancel(thread)));
  finish(thread);
}

/* ---- Another thread unlocks ---- */

/* The first thread holds nothing afterwards, so it makes no order and may exit. */
static void lend_a(void) {
  lock_a();
  finish(start(unlock_a));
  HOLDING(&culprit_b, );
}
SCENE(foreign_unlock_of_a_mutex) { IN_TURN(lend_a, backward); }

SCENE(foreign_unlock_of_a_free_mutex) { unlock_a(); }

static void fail_to_unlock_a(void) { CHECK_EQ(pthread_mutex_unlock(&culprit_a), EPERM); }
SCENE(foreign_unlock_that_is_refused) {
  init_mutex(&culprit_a, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
  HOLDING(&culprit_a, finish(start(fail_to_unlock_a)));
}

static void unlock_a_soon(void) { sleep_ms(200), unlock_a(); }
SCENE(foreign_unlock_as_a_semaphore) {
  lock_a();
  const pthread_t thread = start(unlock_a_soon);
  lock_a();
  unlock_a();
  finish(thread);
}

/* ---- A held lock is destroyed ---- */

static void fail_to_destroy_a(void) { CHECK_EQ(pthread_mutex_destroy(&culprit_a), EBUSY); }
SCENE(destroy_held_by_the_caller) { HOLDING(&culprit_a, fail_to_destroy_a()); }
SCENE(destroy_held_by_another) { HOLDING(&culprit_a, finish(start(fail_to_destroy_a))); }

SCENE(destroy_held_robust_mutex) {
  init_mutex(&culprit_a, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  lock_a();
  OK(pthread_mutex_destroy(&culprit_a));
}

/* ---- A wait with another lock held ---- */

static void signal_change(void) { HOLDING(&gate, OK(pthread_cond_signal(&changed))); }
static void signal_holding_a(void) { HOLDING(&culprit_a, signal_change()); }
static void wait_holding_a(void) {
  HOLDING(&culprit_a, HOLDING(&gate, wait_in_vain(&changed, &gate, 1)));
}
static void renew_the_condition(void) {
  OK(pthread_cond_destroy(&changed));
  OK(pthread_cond_init(&changed, NULL));
}

SCENE(wait_holding_what_the_signaller_holds) { IN_TURN(wait_holding_a, signal_holding_a); }
SCENE(wait_holding_after_the_signal) { IN_TURN(signal_holding_a, wait_holding_a); }
SCENE(clean_wait_holding_what_nobody_needs) { IN_TURN(wait_holding_a, signal_change); }
SCENE(clean_wait_and_signal_in_one_thread) { wait_holding_a(), signal_holding_a(); }
SCENE(clean_wait_on_an_earlier_condition) {
  IN_TURN(wait_holding_a, renew_the_condition, signal_holding_a);
}

static void pass_a_and_signal(void) {
  meet();
  HOLDING(&culprit_a, );
  signal_change();
}
SCENE(wait_holding_what_the_signaller_has_to_pass) {
  const pthread_t thread = start(pass_a_and_signal);
  HOLDING(&culprit_a, meet(); HOLDING(&gate, wait_in_vain(&changed, &gate, 500)));
  finish(thread);
}

/* Clients share the condition with a worker, which needs nothing of theirs. */
static void ask_the_worker(void) {
  LOCK(&culprit_a);
  LOCK(&gate);
  OK(pthread_cond_broadcast(&changed));
  const pthread_t worker = start(signal_change);
  OK(pthread_cond_wait(&changed, &gate));
  UNLOCK(&gate);
  UNLOCK(&culprit_a);
  finish(worker);
}
SCENE(clean_wait_for_a_worker) { IN_TURN(ask_the_worker, ask_the_worker); }
