/* A program starts under a filter, set up by its launcher, that kills it on membarrier or tgkill.
 * It must reach main and its locks must work, so not even a probe at start-up may make those
 * calls. */
#include "filters.h"

int main(int argc, char** argv) {
  begin();
  if (argc == 1) {
    deny_optional_calls(SECCOMP_RET_KILL_PROCESS, EVERY_THREAD);
    OK(execl("/proc/self/exe", argv[0], "filtered", (char*)NULL));
  }
  CHECK_EQ(prctl(PR_GET_SECCOMP, 0, 0, 0, 0), SECCOMP_MODE_FILTER);
  take_over_busy_mutexes(32, NULL, NULL);
  return 0;
}
