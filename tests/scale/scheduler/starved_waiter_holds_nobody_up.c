/* Neither a mutex nor a monitor is kept for a waiter that can hardly get a CPU. */
#include <limits.h>
#include <markword/markword.h>

#include "crowd.h"

enum { RUN_MS = 500, RUNS = 3, STARVED = 4 };

static pthread_mutex_t mutex;
static mw_monitor_t monitor;
static atomic_bool uses_monitor;

static void visit(bool by_monitor, double for_ms) {
  OK(by_monitor ? mw_enter(&monitor) : pthread_mutex_lock(&mutex));
  for (const double end = ms_on(CLOCK_MONOTONIC) + for_ms; ms_on(CLOCK_MONOTONIC) < end;) {
  }
  OK(by_monitor ? mw_exit(&monitor) : pthread_mutex_unlock(&mutex));
}

static void* starve(void* arg) {
  pin(1);
  set_policy(SCHED_IDLE, 0);
  for (;; sleep_us(100)) {
    visit(uses_monitor, 0);
  }
  return arg;
}

static void* hog(void* arg) {
  for (pin(1);;) {
  }
  return arg;
}

/* In milliseconds. Short ones are no fault, and on a busy machine there are many. */
static int long_waits(bool by_monitor) {
  int found = 0;
  uses_monitor = by_monitor;
  for (const double end = ms_on(CLOCK_MONOTONIC) + RUN_MS; ms_on(CLOCK_MONOTONIC) < end;) {
    const long slept = sleeps();
    const double start = ms_on(CLOCK_MONOTONIC);
    visit(by_monitor, 0.1);
    const double ms = ms_on(CLOCK_MONOTONIC) - start;
    found += sleeps() > slept && ms > 15 ? (int)ms : 0;
  }
  return found;
}

/* A starved thread that loses its CPU while it holds a lock stops everyone, on glibc too. That is
 * rare, whereas a lock that is kept for one stands still in every run. */
static int least_long_waits(bool by_monitor) {
  int least = INT_MAX;
  for (int run = 0; run < RUNS; run++) {
    const int ms = long_waits(by_monitor);
    least = ms < least ? ms : least;
  }
  return least;
}

int main(void) {
  pthread_t threads[STARVED];
  begin();
  pin(0);
  spawn_crowd(threads, STARVED, starve);
  spawn_crowd(threads, 2, hog);
  const int at_mutex = least_long_waits(false), at_monitor = least_long_waits(true);
  CONCLUDE(at_mutex < RUN_MS / 20 && at_monitor < RUN_MS / 20,
           "of %d ms, it stood still for %d at the mutex and %d at the monitor\n", RUN_MS, at_mutex,
           at_monitor);
}
