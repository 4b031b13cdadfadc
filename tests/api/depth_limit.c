/* Entry fails at MW_MAX_DEPTH and no sooner, wherever the depth is kept. */
#include <markword/markword.h>

#include "tests/preload/support/check.h"

static void expect_limit(mw_state_t state) {
  const struct timespec long_ago = {0, 0};
  mw_monitor_t monitor = MW_MONITOR_INIT;
  OK(mw_set_option("bias_after", state == MW_BIASED ? "0" : "100"));
  for (long depth = 0; depth < MW_MAX_DEPTH; depth++) {
    OK(mw_enter(&monitor));
  }
  if (state == MW_INFLATED) {
    CHECK_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, &long_ago), ETIMEDOUT);
  }
  CHECK_EQ(mw_enter(&monitor), EAGAIN);
  CHECK_EQ(mw_try_enter(&monitor), EAGAIN);
  CHECK_EQ(mw_enter_until(&monitor, CLOCK_MONOTONIC, &long_ago), EAGAIN);
  CHECK_EQ(mw_state(&monitor), state);
  for (long depth = 0; depth < MW_MAX_DEPTH; depth++) {
    OK(mw_exit(&monitor));
  }
  CHECK(mw_is_idle(&monitor));
}

int main(void) {
  expect_limit(MW_BIASED);
  expect_limit(MW_THIN);
  expect_limit(MW_INFLATED);

  /* Once the lock records are all taken, the word itself counts. */
  static mw_monitor_t others[500];
  for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
    OK(mw_enter(&others[i]));
  }
  expect_limit(MW_THIN);
}
