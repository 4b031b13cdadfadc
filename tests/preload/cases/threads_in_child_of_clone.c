/* Sandboxes make a process with clone, which leaves glibc believing that its thread has the
 * parent's id. That thread is alive all the same, and no thread that it starts may be taken for it.
 */
#include <sched.h>

#include "harness.h"

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_int warmed, held;

static void* newcomer(void* arg) {
  warm(&mutex);
  warmed = 1;
  AWAIT(held);
  CHECK_EQ(pthread_mutex_trylock(&mutex), EBUSY);
  return arg;
}

static int child(void* arg) {
  arm_watchdog();
  warm(&mutex);
  pthread_t thread = spawn(newcomer, arg);
  AWAIT(warmed);
  OK(pthread_mutex_lock(&mutex));
  held = 1;
  join(thread);
  _exit(0);
}

int main(void) {
  enum { STACK = 1 << 20 };
  arm_watchdog();
  char* stack = map_zeroed(STACK, MAP_PRIVATE);
  const pid_t pid = clone(child, stack + STACK, SIGCHLD, NULL);
  CHECK(pid > 0);
  OK(status_of(pid));
  return 0;
}
