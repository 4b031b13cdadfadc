/* A handler signals a condition variable at each instruction of its own thread's way into a wait on
 * it. The call must return, and wake the thread that was waiting already. */
#include "stepping.h"

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static atomic_int steps_left;
static atomic_bool signalled, reached_sleep;
static bool answered;

static bool signal_when_due(bool gives_up_cpu) {
  reached_sleep = gives_up_cpu;
  if (steps_left-- > 0 && !gives_up_cpu) {
    return true;
  }
  signalled = true;
  OK(pthread_cond_broadcast(&cond));
  return false;
}

static void* answer(void* arg) {
  OK(pthread_mutex_lock(&mutex));
  while (!signalled) {
    OK(pthread_cond_wait(&cond, &mutex));
  }
  answered = true;
  OK(pthread_mutex_unlock(&mutex));
  OK(pthread_cond_broadcast(&cond));
  return arg;
}

int main(void) {
  begin();
  for (int steps = 0; !reached_sleep; steps++) {
    signalled = answered = false;
    steps_left = steps;
    OK(pthread_cond_init(&cond, NULL));
    pthread_t thread = spawn_blocked(answer, NULL);
    OK(pthread_mutex_lock(&mutex));
    step_through(pthread_self(), signal_when_due);
    while (!answered) {
      OK(pthread_cond_wait(&cond, &mutex));
    }
    OK(pthread_mutex_unlock(&mutex));
    join(thread);
    OK(pthread_cond_destroy(&cond));
  }
  return 0;
}
