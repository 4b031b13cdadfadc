/* A thread forks while it holds a private mutex, as a fork handler would have it. Meanwhile another
 * is at each instruction of its way out of a wait on a process-shared condition variable, with that
 * mutex. Every child can use the mutex. */
#include "stepping.h"

static struct flag flag;
static pthread_cond_t childs_cond;
static sem_t stopped, resumed;
static atomic_bool wants_mutex;

static bool stop_for_fork(bool gives_up_cpu) {
  wants_mutex = gives_up_cpu;
  OK(sem_post(&stopped));
  OK(sem_wait(&resumed));
  return !gives_up_cpu;
}

static void lock_again(void) {
  OK(pthread_mutex_unlock(&flag.mutex));
  OK(pthread_mutex_lock(&flag.mutex));
}

static void wait_briefly(void) {
  const struct timespec long_ago = {0, 0};
  CHECK_EQ(pthread_cond_timedwait(&childs_cond, &flag.mutex, &long_ago), ETIMEDOUT);
}

static void in_child(void (*use_mutex)(void)) {
  const pid_t child = fork_watched();
  if (child == 0) {
    use_mutex();
    _exit(0);
  }
  OK(status_of(child));
}

int main(void) {
  begin();
  pthread_condattr_t attr;
  OK(pthread_condattr_init(&attr));
  OK(pthread_condattr_setpshared(&attr, PTHREAD_PROCESS_SHARED));
  OK(pthread_cond_init(&flag.cond, &attr));
  OK(pthread_cond_init(&childs_cond, &attr));
  OK(sem_init(&stopped, 0, 0));
  OK(sem_init(&resumed, 0, 0));

  pthread_t waiter = spawn_blocked(wait_until_ready, &flag);
  OK(pthread_mutex_lock(&flag.mutex));
  step_through(waiter, stop_for_fork);
  OK(sem_wait(&stopped));
  flag.ready = 1;
  OK(pthread_cond_signal(&flag.cond));
  for (int step = 0; !wants_mutex; step++) {
    if (step % slowdown() == 0) {
      in_child(lock_again);
      in_child(wait_briefly);
    }
    OK(sem_post(&resumed));
    OK(sem_wait(&stopped));
  }
  OK(sem_post(&resumed));
  OK(pthread_mutex_unlock(&flag.mutex));
  join(waiter);
  return 0;
}
