/* How much memory the process uses. */
#pragma once

#include <fcntl.h>

#include "check.h"

/* Counted page by page, whereas /proc/self/statm lags behind. Leaves out mapped files. */
static inline long anonymous_kib(void) {
  char text[2048] = "";
  const int fd = open("/proc/self/smaps_rollup", O_RDONLY);
  CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0);
  OK(close(fd));
  const char* line = strstr(text, "\nAnonymous:");
  CHECK(line);
  return strtol(strchr(line, ':') + 1, NULL, 10);
}
