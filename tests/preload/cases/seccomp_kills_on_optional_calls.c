/* With mutexes already in heavy use, the program installs a filter that kills it for a barrier, a
 * question to the scheduler or a thread's clock, as a browser's sandbox does. Locks must carry on
 * without so much as trying those calls, for new threads too. */
#include "filters.h"

static void install_filter(void) { deny_optional_calls(SECCOMP_RET_KILL_PROCESS, EVERY_THREAD); }

int main(void) {
  static struct counter counter;
  static pthread_cond_t cond;
  begin();
  take_over_busy_mutexes(32, NULL, install_filter);
  take_over_busy_mutexes(32, NULL, NULL);
  contend(&counter);
  take_turns(&counter.mutex, &cond);
  return 0;
}
