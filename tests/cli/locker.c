/* Usage: locker [--confine]
 *
 * Earns a bias, loses it, and takes turns with a thread that never ends. */
#include "filters.h"

static struct counter counter;
static pthread_cond_t cond;
static struct rally rally = {&counter.mutex, &cond, 0};

static void* partner(void* arg) {
  play_side(&rally, 1);
  pause();
  return arg;
}

int main(int argc, char** argv) {
  (void)argv;
  arm_watchdog();
  warm(&counter.mutex);
  if (argc > 1) {
    deny_optional_calls(SECCOMP_RET_KILL_PROCESS, EVERY_THREAD);
  }
  spawn(partner, NULL);
  play_side(&rally, 0);
  return 0;
}
