/* A handler leaves a condition wait by siglongjmp. glibc cleans up as for a cancellation: the
 * thread holds the mutex again, takes no later signal from another waiter, and can exit. */
#include <setjmp.h>

#include "blocking.h"

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond;
static sigjmp_buf escape;
static int ready;

static void jump_out(int signo) { siglongjmp(escape, signo); }

static void* wait_until_ready(void* arg) {
  OK(pthread_mutex_lock(&mutex));
  while (!ready) {
    OK(pthread_cond_wait(&cond, &mutex));
  }
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

static void* deserter(void* arg) {
  if (sigsetjmp(escape, 1) == 0) {
    wait_until_ready(arg);
    fail("the wait ended with no signal\n");
  }
  OK(pthread_mutex_unlock(&mutex));
  pthread_exit(arg);
}

static void desert(int sharing) {
  pthread_condattr_t attr;
  OK(pthread_condattr_init(&attr));
  OK(pthread_condattr_setpshared(&attr, sharing));
  OK(pthread_cond_init(&cond, &attr));
  ready = 0;
  pthread_t first = spawn_blocked(deserter, NULL);
  pthread_t second = spawn_blocked(wait_until_ready, NULL);
  OK(pthread_kill(first, SIGUSR1));
  join(first);
  OK(pthread_mutex_lock(&mutex));
  ready = 1;
  OK(pthread_cond_signal(&cond));
  OK(pthread_mutex_unlock(&mutex));
  join(second);
  OK(pthread_cond_destroy(&cond));
}

int main(void) {
  begin();
  handle(SIGUSR1, jump_out);
  desert(PTHREAD_PROCESS_PRIVATE);
  desert(PTHREAD_PROCESS_SHARED);
  OK(pthread_mutex_destroy(&mutex));
  return 0;
}
