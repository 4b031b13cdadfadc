/* A linked program confines itself to futex while one of its threads holds a monitor by bias. */
#include "counters.h"
#include "filters.h"

enum { TURNS = 2000 };

static mw_monitor_t monitor, idle;
static pthread_barrier_t stage;
static int strokes;

static void earn_bias(mw_monitor_t* lock) {
  for (int i = 0; i < WARM_PAIRS; i++) {
    MW_GUARD(lock);
  }
  CHECK_EQ(mw_state(lock), MW_BIASED);
}

static void play(int side) {
  for (int i = 0; i < TURNS; i++) {
    MW_GUARD(&monitor);
    while (strokes % 2 != side) {
      OK(mw_wait(&monitor));
    }
    strokes++;
    OK(mw_notify(&monitor));
  }
  pthread_barrier_wait(&stage);
}

static void* partner(void* arg) {
  earn_bias(&idle);
  earn_bias(&monitor);
  OK(mw_enter(&monitor));
  pthread_barrier_wait(&stage);
  pthread_barrier_wait(&stage);
  OK(mw_exit(&monitor));
  play(1);
  pthread_barrier_wait(&stage); /* For good. */
  return arg;
}

int main(void) {
  begin();
  OK(pthread_barrier_init(&stage, NULL, 2));
  spawn(partner, NULL);
  pthread_barrier_wait(&stage);
  allow_only_futex();

  OK(mw_try_enter(&idle));
  const struct timespec soon = after_ms(CLOCK_MONOTONIC, 5);
  CHECK_EQ(mw_enter_until(&monitor, CLOCK_MONOTONIC, &soon), ETIMEDOUT);
  pthread_barrier_wait(&stage);
  play(0);
  CHECK_EQ(strokes, 2 * TURNS);
  CHECK_EQ(count_of("biases"), 2);
  _exit(0);
}
