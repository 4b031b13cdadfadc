/* For the cases about the scheduler: crowds of small threads, CPUs, and what a thread has used. */
#pragma once

#include <sched.h>
#include <sys/resource.h>

#include "rwlocks.h"

static inline double ms_on(clockid_t clock) {
  const struct timespec now = after_ms(clock, 0);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline double cpu_ms(void) { return ms_on(CLOCK_THREAD_CPUTIME_ID); }

/* How often the calling thread has gone to sleep. */
static inline long sleeps(void) {
  struct rusage usage;
  OK(getrusage(RUSAGE_THREAD, &usage));
  return usage.ru_nvcsw;
}

/* Ends the case, whatever its threads are doing. */
#define CONCLUDE(holds, ...)             \
  do {                                   \
    dprintf(STDOUT_FILENO, __VA_ARGS__); \
    CHECK(holds);                        \
    _exit(0);                            \
  } while (0)

/* To the first or the second of the CPUs that the process had at the first call. */
static inline void pin(int which) {
  static cpu_set_t allowed;
  if (CPU_COUNT(&allowed) == 0) {
    OK(sched_getaffinity(0, sizeof allowed, &allowed));
  }
  if (CPU_COUNT(&allowed) < 2) {
    skip("only one CPU is usable");
  }
  int cpu = 0;
  while (!CPU_ISSET(cpu, &allowed) || which-- > 0) {
    cpu++;
  }
  cpu_set_t one = {0};
  CPU_SET(cpu, &one);
  OK(sched_setaffinity(0, sizeof one, &one));
}

static inline void set_policy(int policy, int priority) {
  if (sched_setscheduler(0, policy, &(struct sched_param){priority}) != 0) {
    skip("the scheduling policy may not be changed");
  }
}

/* Each thread is given its number. */
static inline void spawn_crowd(pthread_t* threads, int count, void* (*body)(void*)) {
  pthread_attr_t attr;
  OK(pthread_attr_init(&attr));
  OK(pthread_attr_setstacksize(&attr, 256 * 1024L));
  for (intptr_t i = 0; i < count; i++) {
    OK(pthread_create(&threads[i], &attr, body, (void*)i));
  }
}
