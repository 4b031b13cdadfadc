/* A signal handler forks at each instruction of a thread's first call, and the child finishes that
 * call. Its thread must not be taken for one that the fork left behind. */
#include <markword/markword.h>

#include "stepping.h"

static volatile sig_atomic_t is_child, returned;

static bool fork_and_go_on(bool gives_up_cpu) {
  const pid_t child = fork_watched();
  is_child = child == 0;
  if (!is_child) {
    OK(status_of(child));
  }
  (void)gives_up_cpu;
  return !is_child && !returned;
}

int main(void) {
  arm_watchdog();
  step_through(pthread_self(), fork_and_go_on);
  const mw_thread_t self = mw_self();
  returned = 1;
  OK(mw_interrupt(self));
  _exit(0);
}
