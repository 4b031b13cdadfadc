/* A handler leaves a condition wait by siglongjmp at the first point where the wait lets other
 * threads have the CPU. The clean-up is the same as after a long sleep. */
#include <setjmp.h>

#include "stepping.h"

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond;
static sigjmp_buf escape;
static bool ready;

static bool jump_out(bool gives_up_cpu) {
  if (gives_up_cpu) {
    siglongjmp(escape, 1);
  }
  return true;
}

static void* wait_until_ready(void* arg) {
  OK(pthread_mutex_lock(&mutex));
  while (!ready) {
    OK(pthread_cond_wait(&cond, &mutex));
  }
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

int main(void) {
  begin();
  pthread_t other = spawn_blocked(wait_until_ready, NULL);
  if (sigsetjmp(escape, 1) == 0) {
    step_through(pthread_self(), jump_out);
    wait_until_ready(NULL);
    fail("the wait ended with no signal\n");
  }
  ready = true;
  OK(pthread_cond_signal(&cond));
  OK(pthread_mutex_unlock(&mutex));
  join(other);
  OK(pthread_cond_destroy(&cond));
  return 0;
}
