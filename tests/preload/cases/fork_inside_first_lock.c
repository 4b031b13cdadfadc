/* The process forks at each instruction of its very first lock call, in which a runtime may be
 * setting itself up. Every child can take another mutex. */
#include "stepping.h"

static pthread_mutex_t first, other;
static volatile sig_atomic_t locked;

static bool fork_and_lock(bool gives_up_cpu) {
  const pid_t child = fork_watched();
  if (child == 0) {
    _exit(pthread_mutex_lock(&other));
  }
  OK(status_of(child));
  (void)gives_up_cpu;
  return !locked;
}

int main(void) {
  arm_watchdog();
  step_through(pthread_self(), fork_and_lock);
  OK(pthread_mutex_lock(&first));
  locked = 1;
  return 0;
}
