/* A handler leaves a condition wait by siglongjmp. glibc cleans up as for a cancellation: the
 * thread holds the mutex again, takes no later signal from another waiter, and can exit. */
#include <setjmp.h>

#include "blocking.h"

static struct flag flag = {.mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};
static sigjmp_buf escape;

static void jump_out(int signo) { siglongjmp(escape, signo); }

static void* deserter(void* arg) {
  if (sigsetjmp(escape, 1) == 0) {
    wait_until_ready(&flag);
    fail("the wait ended with no signal\n");
  }
  OK(pthread_mutex_unlock(&flag.mutex));
  pthread_exit(arg);
}

static void desert(int sharing) {
  pthread_condattr_t attr;
  OK(pthread_condattr_init(&attr));
  OK(pthread_condattr_setpshared(&attr, sharing));
  OK(pthread_cond_init(&flag.cond, &attr));
  flag.ready = 0;
  pthread_t first = spawn_blocked(deserter, NULL);
  pthread_t second = spawn_blocked(wait_until_ready, &flag);
  OK(pthread_kill(first, SIGUSR1));
  join(first);
  OK(pthread_mutex_lock(&flag.mutex));
  flag.ready = 1;
  OK(pthread_cond_signal(&flag.cond));
  OK(pthread_mutex_unlock(&flag.mutex));
  join(second);
  OK(pthread_cond_destroy(&flag.cond));
}

int main(void) {
  begin();
  handle(SIGUSR1, jump_out);
  desert(PTHREAD_PROCESS_PRIVATE);
  desert(PTHREAD_PROCESS_SHARED);
  OK(pthread_mutex_destroy(&flag.mutex));
  return 0;
}
