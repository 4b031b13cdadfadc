/* A thread that blocks every signal uses mutexes heavily. Others must still be able to take them,
 * whether it is busy or idle, and it must end up with its mask unchanged and no signal pending. */
#include "workloads.h"

enum { COUNT = 16 };

static struct counter counters[COUNT];
static atomic_int ready, done;

static void block_everything(void) {
  sigset_t all;
  sigfillset(&all);
  OK(pthread_sigmask(SIG_SETMASK, &all, NULL));
}

static void* idle_owner(void* arg) {
  sigset_t before, after, pending;
  block_everything();
  OK(pthread_sigmask(SIG_BLOCK, NULL, &before));
  for (int i = 0; i < COUNT; i++) {
    warm(&counters[i].mutex);
  }
  ready = 1;
  AWAIT(done);
  OK(pthread_sigmask(SIG_BLOCK, NULL, &after));
  OK(sigpending(&pending));
  for (int signo = 1; signo <= SIGRTMAX; signo++) {
    CHECK(sigismember(&pending, signo) != 1);
    CHECK_EQ(sigismember(&after, signo), sigismember(&before, signo));
    if (signo >= SIGRTMIN) {
      CHECK_EQ(sigismember(&after, signo), 1);
    }
  }
  return arg;
}

int main(void) {
  begin();
  pthread_t thread = spawn(idle_owner, NULL);
  AWAIT(ready);
  for (int i = 0; i < COUNT; i++) {
    bump(&counters[i]);
  }
  done = 1;
  join(thread);
  take_over_busy_mutexes(32, block_everything, NULL);
  return 0;
}
