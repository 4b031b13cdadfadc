/* For the cases about real-time threads, which are skipped where those are not allowed. */
#pragma once

#include <sched.h>

#include "blocking.h"

static inline void become_realtime(int priority) {
  const struct sched_param param = {priority};
  int result = pthread_setschedparam(pthread_self(), SCHED_FIFO, &param);
  if (result == EPERM) {
    skip("SCHED_FIFO needs CAP_SYS_NICE or a real-time priority limit");
  }
  OK(result);
}

/* New threads inherit this. */
static inline void stay_on_this_cpu(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  OK(sched_setaffinity(0, sizeof one, &one));
}
