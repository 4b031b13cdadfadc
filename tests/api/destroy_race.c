/* mw_destroy gives EBUSY, or leaves a monitor that is ready for use. So a thread that keeps
 * entering while another destroys owns the monitor after every entry, whether it was biased or
 * inflated. */
#include <markword/markword.h>

#include "harness.h"

static mw_monitor_t monitor;
static atomic_int stop, inflates;

static void* user(void* unused) {
  const struct timespec long_ago = {0};
  while (!stop) {
    OK(mw_enter(&monitor));
    CHECK(mw_holds(&monitor));
    if (inflates && mw_state(&monitor) != MW_INFLATED) {
      CHECK_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, &long_ago), ETIMEDOUT);
    }
    OK(mw_exit(&monitor));
  }
  return unused;
}

static void keep_destroying(void) {
  const struct timespec end = after_ms(CLOCK_MONOTONIC, 400);
  while (!has_passed(CLOCK_MONOTONIC, end)) {
    sleep_us(50);
    const int error = mw_destroy(&monitor);
    CHECK(error == 0 || error == EBUSY);
  }
}

int main(void) {
  begin();
  OK(mw_set_option("deflate", "off"));
  OK(mw_set_option("bias_after", "0"));
  const pthread_t thread = spawn(user, NULL);
  keep_destroying();
  inflates = 1;
  keep_destroying();
  stop = 1;
  join(thread);
  OK(mw_destroy(&monitor));
}
