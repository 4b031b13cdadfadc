/* A signal handler locks a mutex of its own while the interrupted thread is in the middle of
 * locking or unlocking others. This works on glibc, so per-thread bookkeeping must survive it: all
 * counts add up and every mutex ends up free. */
#include "workloads.h"

enum { SIGNALS = 1500 };

static struct counter outer, inner, handlers_own;
static atomic_int ready, handled, stop;

static void handler(int signo) {
  bump(&handlers_own);
  handled++;
  (void)signo;
}

static void* worker(void* arg) {
  intptr_t loops = 0;
  warm(&outer.mutex);
  warm(&inner.mutex);
  warm(&handlers_own.mutex);
  ready = 1;
  for (; !stop; loops++) {
    OK(pthread_mutex_lock(&outer.mutex));
    OK(pthread_mutex_lock(&inner.mutex));
    inner.value++;
    CHECK_EQ(pthread_mutex_trylock(&outer.mutex), EBUSY);
    CHECK_EQ(pthread_mutex_trylock(&inner.mutex), EBUSY);
    OK(pthread_mutex_unlock(&inner.mutex));
    OK(pthread_mutex_unlock(&outer.mutex));
  }
  (void)arg;
  return (void*)loops;
}

int main(void) {
  begin();
  struct sigaction action = {.sa_handler = handler};
  OK(sigaction(SIGUSR1, &action, NULL));
  pthread_t thread = spawn(worker, NULL);
  AWAIT(ready);
  struct timespec enough = after_ms(CLOCK_MONOTONIC, 500);
  int sent = 0;
  while (sent < SIGNALS && !has_passed(CLOCK_MONOTONIC, enough)) {
    OK(pthread_kill(thread, SIGUSR1));
    sent++;
    AWAIT(handled == sent);
    spin(3000);
  }
  stop = 1;
  intptr_t loops = (intptr_t)join(thread);
  CHECK_EQ(inner.value, loops);
  CHECK_EQ(handlers_own.value, sent);
  OK(try_and_release(&outer.mutex));
  OK(try_and_release(&inner.mutex));
  OK(try_and_release(&handlers_own.mutex));
  return 0;
}
