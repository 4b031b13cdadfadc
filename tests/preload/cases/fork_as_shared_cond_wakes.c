/* A thread forks while it holds a private mutex, as a fork handler would have it. Meanwhile another
 * is at each instruction of its way out of a wait on a process-shared condition variable, with that
 * mutex. Every child can use the mutex. */
#include "stepping.h"

static pthread_mutex_t mutex;
static pthread_cond_t cond, childs_cond;
static sem_t stopped, resumed;
static atomic_bool wants_mutex;
static bool ready;

static bool stop_for_fork(bool gives_up_cpu) {
  wants_mutex = gives_up_cpu;
  OK(sem_post(&stopped));
  OK(sem_wait(&resumed));
  return !gives_up_cpu;
}

static void* wait_until_ready(void* arg) {
  OK(pthread_mutex_lock(&mutex));
  while (!ready) {
    OK(pthread_cond_wait(&cond, &mutex));
  }
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

static void lock_again(void) {
  OK(pthread_mutex_unlock(&mutex));
  OK(pthread_mutex_lock(&mutex));
}

static void wait_briefly(void) {
  const struct timespec long_ago = {0, 0};
  CHECK_EQ(pthread_cond_timedwait(&childs_cond, &mutex, &long_ago), ETIMEDOUT);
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
  OK(pthread_cond_init(&cond, &attr));
  OK(pthread_cond_init(&childs_cond, &attr));
  OK(sem_init(&stopped, 0, 0));
  OK(sem_init(&resumed, 0, 0));

  pthread_t waiter = spawn_blocked(wait_until_ready, NULL);
  OK(pthread_mutex_lock(&mutex));
  step_through(waiter, stop_for_fork);
  OK(sem_wait(&stopped));
  ready = true;
  OK(pthread_cond_signal(&cond));
  for (int step = 0; !wants_mutex; step++) {
    if (step % slowdown() == 0) {
      in_child(lock_again);
      in_child(wait_briefly);
    }
    OK(sem_post(&resumed));
    OK(sem_wait(&stopped));
  }
  OK(sem_post(&resumed));
  OK(pthread_mutex_unlock(&mutex));
  join(waiter);
  return 0;
}
