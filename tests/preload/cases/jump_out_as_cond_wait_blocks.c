/* A handler leaves a condition wait by siglongjmp at the first point where the wait lets other
 * threads have the CPU. The clean-up is the same as after a long sleep. */
#include <setjmp.h>

#include "stepping.h"

static struct flag flag = {.mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};
static sigjmp_buf escape;

static bool jump_out(bool gives_up_cpu) {
  if (gives_up_cpu) {
    siglongjmp(escape, 1);
  }
  return true;
}

int main(void) {
  begin();
  pthread_t other = spawn_blocked(wait_until_ready, &flag);
  if (sigsetjmp(escape, 1) == 0) {
    step_through(pthread_self(), jump_out);
    wait_until_ready(&flag);
    fail("the wait ended with no signal\n");
  }
  flag.ready = 1;
  OK(pthread_cond_signal(&flag.cond));
  OK(pthread_mutex_unlock(&flag.mutex));
  join(other);
  OK(pthread_cond_destroy(&flag.cond));
  return 0;
}
