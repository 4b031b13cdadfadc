/* A condition that was never made process-shared lies in memory that a fork shares. A signal cannot
 * reach the other process's waiter, but that one times out, or notices when it is interrupted. */
#include "blocking.h"

static void wait_briefly(struct flag* flag, long ms) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, ms);
  int result = 0;
  OK(pthread_mutex_lock(&flag->mutex));
  for (flag->ready = 1; flag->ready && result == 0;) {
    result = pthread_cond_timedwait(&flag->cond, &flag->mutex, &soon);
  }
  CHECK(result == 0 || result == ETIMEDOUT);
  OK(pthread_mutex_unlock(&flag->mutex));
}

static void wake(struct flag* flag, int (*how)(pthread_cond_t*)) {
  AWAIT(*(volatile int*)&flag->ready);
  OK(pthread_mutex_lock(&flag->mutex));
  flag->ready = 0;
  OK(how(&flag->cond));
  OK(pthread_mutex_unlock(&flag->mutex));
}

static void do_nothing_on(int signo) { (void)signo; }

static void interrupt_waiter_in_child(struct flag* flag) {
  OK(pthread_cond_init(&flag->cond, NULL));
  flag->ready = 0;
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing_on}, NULL);
  int blocked[2], signalled[2];
  char byte = 0;
  CHECK(pipe(blocked) == 0 && pipe(signalled) == 0);
  const pid_t child = fork_watched();
  if (child == 0) {
    const pthread_t waiter = spawn_blocked(wait_until_ready, flag);
    CHECK(write(blocked[1], &byte, 1) == 1 && read(signalled[0], &byte, 1) == 1);
    OK(pthread_kill(waiter, SIGUSR1));
    join(waiter);
    _exit(0);
  }
  CHECK_EQ(read(blocked[0], &byte, 1), 1);
  OK(pthread_mutex_lock(&flag->mutex));
  flag->ready = 1;
  OK(pthread_cond_signal(&flag->cond));
  OK(pthread_mutex_unlock(&flag->mutex));
  CHECK_EQ(write(signalled[1], &byte, 1), 1);
  OK(status_of(child));
}

static void* time_out(void* flag) {
  wait_briefly(flag, 5);
  return NULL;
}

/* The child's waiter comes and goes while the parent has one of its own. */
static void wait_in_both(struct flag* flag) {
  OK(pthread_cond_init(&flag->cond, NULL));
  flag->ready = 0;
  int blocked[2];
  char byte = 0;
  OK(pipe(blocked));
  const pid_t child = fork_watched();
  if (child == 0) {
    CHECK_EQ(read(blocked[0], &byte, 1), 1);
    join(spawn(time_out, flag));
    _exit(0);
  }
  const pthread_t waiter = spawn_blocked(wait_until_ready, flag);
  CHECK_EQ(write(blocked[1], &byte, 1), 1);
  OK(status_of(child));
  OK(pthread_mutex_lock(&flag->mutex));
  OK(pthread_cond_broadcast(&flag->cond));
  OK(pthread_mutex_unlock(&flag->mutex));
  join(waiter);
}

int main(void) {
  begin();
  struct flag* flag = map_zeroed(sizeof *flag, MAP_SHARED);
  pthread_mutexattr_t attr;
  OK(pthread_mutexattr_init(&attr));
  OK(pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED));
  OK(pthread_mutex_init(&flag->mutex, &attr));
  for (int round = 0; round < 4; round++) {
    OK(pthread_cond_init(&flag->cond, NULL));
    wait_briefly(flag, 1); /* Whatever a waiter leaves behind, the child has too. */
    flag->ready = 0;
    const pid_t child = fork_watched();
    if (child == 0) {
      wait_briefly(flag, 50);
      _exit(0);
    }
    wake(flag, round % 2 ? pthread_cond_signal : pthread_cond_broadcast);
    OK(status_of(child));
    OK(pthread_cond_destroy(&flag->cond));
  }
  interrupt_waiter_in_child(flag);
  wait_in_both(flag);
  return 0;
}
