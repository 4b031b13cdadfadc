/* Entry fails at MW_MAX_DEPTH in every state. Two billion calls would take too long, so the depth
 * is written into the lock record. */
#include <markword/markword.h>

#include "tests/preload/support/check.h"

static void expect_limit(mw_monitor_t* monitor, mw_state_t state) {
  const struct timespec long_ago = {0, 0};
  OK(mw_set_option("bias_after", state == MW_BIASED ? "0" : "100"));
  OK(mw_enter(monitor));
  mw_internal_thread_v1->records[mw_internal_home_slot(&monitor->mw_internal_word)].depth =
      MW_MAX_DEPTH - 2;
  if (state == MW_INFLATED) {
    CHECK_EQ(mw_wait_until(monitor, CLOCK_MONOTONIC, &long_ago), ETIMEDOUT);
  }
  for (int round = 0; round < 2; round++) {
    OK(mw_enter(monitor));
    CHECK_EQ(mw_enter(monitor), EAGAIN);
    CHECK_EQ(mw_try_enter(monitor), EAGAIN);
    CHECK_EQ(mw_enter_until(monitor, CLOCK_MONOTONIC, &long_ago), EAGAIN);
    CHECK_EQ(mw_state(monitor), state);
    OK(mw_exit(monitor));
  }
}

/* With no lock record to spare the word counts, until it is full and inflates. */
static void expect_word_to_overflow(void) {
  enum { HELD = 500 };
  static mw_monitor_t monitors[HELD];
  for (int i = 0; i < HELD; i++) {
    OK(mw_enter(&monitors[i]));
  }
  mw_monitor_t* last = &monitors[HELD - 1];
  long depth = 1;
  for (; mw_state(last) == MW_THIN; depth++) {
    OK(mw_enter(last));
  }
  while (mw_exit(last) == 0) {
    depth--;
  }
  CHECK_EQ(depth, 0);
}

int main(void) {
  static mw_monitor_t monitors[3]; /* Neighbours have different lock records. */
  expect_limit(&monitors[0], MW_BIASED);
  expect_limit(&monitors[1], MW_THIN);
  expect_limit(&monitors[2], MW_INFLATED);
  expect_word_to_overflow();
}
