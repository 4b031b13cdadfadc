/* Real deadlocks, forks, and the ways in which a program ends. */
#include "scene.h"

static void lock_both(pthread_mutex_t* outer, pthread_mutex_t* inner) {
  HOLDING(outer, meet(); HOLDING(inner, ));
}
static void collide_forward(void) { lock_both(&culprit_a, &culprit_b); }
static void collide(void) {
  start(collide_forward);
  lock_both(&culprit_b, &culprit_a);
}

SCENE(deadlock_of_two) { collide(); }
SCENE(deadlock_with_itself) { NEST(&culprit_a, &culprit_a); }
SCENE(deadlock_in_a_child) { printf("%d\n", WTERMSIG(finish_process(start_process(collide)))); }
SCENE(deadlock_through_a_join) { HOLDING(&culprit_a, finish(start(lock_a))); }

SCENE(deadlock_in_glibc) {
  init_mutex(&culprit_a, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  init_mutex(&culprit_b, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
  collide();
}

/* The main thread goes on running, so only the cycle gives these away. */
static void linger(Step* one, Step* other) {
  start(one);
  start(other);
  pause();
}

static void wait_for_good_on_the_outer(void) {
  HOLDING(&culprit_a, HOLDING(&culprit_b, meet(); OK(pthread_cond_wait(&changed, &culprit_a))));
}
static void signal_and_go_forward(void) {
  meet();
  HOLDING(&culprit_a, OK(pthread_cond_signal(&changed)); HOLDING(&culprit_b, ));
}
SCENE(deadlock_through_a_wait) { linger(wait_for_good_on_the_outer, signal_and_go_forward); }

static void lock_a_and_meet(void) { lock_a(), meet(); }
static void meet_and_lock_a(void) { meet(), lock_a(); }
SCENE(behind_a_thread_that_has_exited) { linger(lock_a_and_meet, meet_and_lock_a); }

static void meet_and_signal_holding_a(void) {
  meet();
  HOLDING(&culprit_a, pthread_cond_signal(&changed));
}
SCENE(deadlock_of_a_waiter_and_its_signaller) {
  start(meet_and_signal_holding_a);
  HOLDING(&culprit_a, meet(); HOLDING(&gate, OK(pthread_cond_wait(&changed, &gate))));
}

static void hold_a_for_good(void) { lock_a_and_meet(), pause(); }
SCENE(deadlock_on_a_lock_held_at_the_fork) {
  start(hold_a_for_good);
  meet();
  finish_process(start_process(lock_a));
}

static void hold_a_for_long(void) { HOLDING(&culprit_a, meet(); sleep_ms(1500)); }
SCENE(clean_long_wait_for_a_sleeper) {
  const pthread_t thread = start(hold_a_for_long);
  meet();
  NEST(&culprit_b, &culprit_a);
  finish(thread);
}

/* ---- Fork ---- */

static void invert(void) { IN_TURN(forward, backward); }
SCENE(inverted_in_a_child) { OK(finish_process(start_process(invert))); }

SCENE(inverted_in_hundreds_of_children) {
  for (int i = 0; i < 200; i++) {
    OK(finish_process(start_process(invert)));
  }
}

SCENE(clean_each_process_has_its_own_locks) {
  init_mutex(&culprit_a, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  init_mutex(&culprit_b, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  forward();
  const pid_t child = start_process(backward);
  forward();
  OK(finish_process(child));
}

SCENE(clean_fork_handlers) {
  OK(pthread_atfork(lock_a, unlock_a, unlock_a));
  OK(finish_process(start_process(forward)));
}

static void init_a(void) { OK(pthread_mutex_init(&culprit_a, NULL)); }
static void use_b_and_go_backward(void) {
  const pthread_t thread = start(backward);
  HOLDING(&culprit_b, );
  finish(thread);
}
SCENE(clean_child_initialises_a_held_lock) {
  OK(pthread_atfork(lock_a, unlock_a, init_a));
  OK(finish_process(start_process(use_b_and_go_backward)));
}

SCENE(clean_child_unlocks_for_a_thread_that_is_gone) {
  start(hold_a_for_good);
  meet();
  OK(finish_process(start_process(unlock_a)));
}

static void meet_and_go_backward(void) { meet(), backward(); }
static void go_on_from_a(void) {
  const pthread_t thread = start(meet_and_go_backward);
  HOLDING(&culprit_b, );
  unlock_a();
  meet();
  finish(thread);
}
SCENE(inverted_from_an_inherited_hold) {
  HOLDING(&culprit_a, OK(finish_process(start_process(go_on_from_a))));
}

static pthread_mutex_t* shared_pair;
static void share_a_pair(void) {
  shared_pair = shared_memory(2 * sizeof *shared_pair);
  init_mutex(&shared_pair[0], pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
  init_mutex(&shared_pair[1], pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
}

static void backward_on_the_pair(void) {
  meet();
  NEST(&shared_pair[1], &shared_pair[0]);
}
SCENE(inverted_across_processes) {
  share_a_pair();
  const pid_t child = start_process(backward_on_the_pair);
  NEST(&shared_pair[0], &shared_pair[1]);
  meet();
  OK(finish_process(child));
}

/* The child's first call takes a lock that its parent has used. */
SCENE(inverted_across_processes_after_use) {
  share_a_pair();
  NEST(&shared_pair[0], &shared_pair[1]);
  const pid_t child = start_process(backward_on_the_pair);
  NEST(&shared_pair[0], &shared_pair[1]);
  meet();
  OK(finish_process(child));
}

SCENE(serial_before_the_fork) {
  share_a_pair();
  NEST(&shared_pair[0], &shared_pair[1]);
  const pid_t child = start_process(backward_on_the_pair);
  meet();
  OK(finish_process(child));
}

static void collide_on_the_pair(void) { lock_both(&shared_pair[1], &shared_pair[0]); }
SCENE(deadlock_across_processes) {
  share_a_pair();
  start_process(collide_on_the_pair);
  lock_both(&shared_pair[0], &shared_pair[1]);
}

/* ---- Ends ---- */

SCENE(inverted_before_a_crash) { invert(), abort(); }
SCENE(inverted_before_sigkill) { invert(), (void)raise(SIGKILL); }
SCENE(inverted_before_exec) { invert(), execlp("true", "true", NULL); }

static void send_for_ever(void) {
  for (;;) {
    pthread_mutex_t fresh = PTHREAD_MUTEX_INITIALIZER;
    HOLDING(&fresh, );
  }
}

/* Some are killed in the middle of an event. */
SCENE(inverted_after_children_are_killed) {
  for (int i = 0; i < 40; i++) {
    const pid_t child = start_process(send_for_ever);
    sleep_ms(2);
    OK(kill(child, SIGKILL));
    finish_process(child);
  }
  invert();
}

static void flood(void) {
  for (int i = 0; i < 200000; i++) {
    pthread_mutex_t fresh = PTHREAD_MUTEX_INITIALIZER;
    NEST(&bystander, &fresh);
  }
}

/* Its parent makes the command look for processes that have ended, while it is silent. */
static void let_the_parent_flood(void) { meet(), meet(); }
static void invert_slowly(void) { IN_TURN(forward, let_the_parent_flood, backward); }
static void invert_under_a_foreign_pid(void) {
  FILE* last = fopen("/proc/sys/kernel/ns_last_pid", "w");
  const int is_set = last && fputs("30000", last) >= 0 && fclose(last) == 0;
  OK(is_set ? finish_process(start_process(invert_slowly)) : (invert_slowly(), 0));
}
static void enter_a_namespace(void) {
  if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) {
    (void)fputs("this user cannot make namespaces\n", stderr);
    let_the_parent_flood();
    _exit(77);
  }
  OK(finish_process(start_process(invert_under_a_foreign_pid)));
}
SCENE(inverted_in_a_pid_namespace) {
  const pid_t child = start_process(enter_a_namespace);
  meet(), flood(), meet();
  exit(WEXITSTATUS(finish_process(child)));
}

/* It goes on until its input ends, and then sends many times more than the ring holds. */
SCENE(outlive) {
  FILE* started = fopen(scene_arguments[0], "w");
  CHECK(started && fputs("\n", started) >= 0 && fclose(started) == 0);
  char byte;
  while (read(STDIN_FILENO, &byte, 1) > 0) {
  }
  flood();
  invert();
  puts("done");
}
