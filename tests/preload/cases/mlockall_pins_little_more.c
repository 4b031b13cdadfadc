/* mlockall pins all that is mapped, used or not. A small program may pin at most 1 MiB more than it
 * does when it is run again with no preload. */
#include "workloads.h"

enum { ALLOWANCE_KIB = 1024 };

static long pinned_kib(void) {
  static pthread_mutex_t mutex;
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) {
    skip("memory may not be pinned here");
  }
  warm(&mutex);
  char line[200];
  long kib = -1;
  FILE* status = fopen("/proc/self/status", "r");
  CHECK(status);
  while (fgets(line, sizeof line, status) && sscanf(line, "VmLck: %ld", &kib) != 1) {
  }
  CHECK(kib > 0);
  return kib;
}

int main(int argc, char** argv) {
  arm_watchdog();
  const long here = pinned_kib();
  if (argc == 1) {
    char figure[24];
    snprintf(figure, sizeof figure, "%ld", here);
    execle("/proc/self/exe", argv[0], figure, (char*)NULL, (char*[]){NULL});
    fail("cannot run again: %s\n", strerror(errno));
  }
  if (strtol(argv[1], NULL, 10) > here + ALLOWANCE_KIB) {
    fail("%s KiB were pinned, against %ld KiB with no preload\n", argv[1], here);
  }
  return 0;
}
