/* With mutexes already in heavy use, the program installs a filter that kills it on membarrier or
 * tgkill, as allow-list sandboxes do. Locks must carry on without so much as trying those calls. */
#include "barrier_filter.h"

static void install_filter(void) { deny_barrier_calls(SECCOMP_RET_KILL_PROCESS); }

int main(void) {
  begin();
  take_over_busy_mutexes(32, NULL, install_filter);
  take_over_busy_mutexes(32, NULL, NULL);
  return 0;
}
