/* The inlined paths as a program gets them, for disassembly_test.py. When run, it shows that the
 * biased path does not reach their compare-and-swap, which would fault on a read-only word. */
#include <markword/markword.h>

#include "harness.h"

__attribute__((noinline)) int inlined_enter(mw_monitor_t* monitor) { return mw_enter(monitor); }
__attribute__((noinline)) int inlined_exit(mw_monitor_t* monitor) { return mw_exit(monitor); }

int main(void) {
  begin();
  mw_monitor_t* monitor = map_zeroed(sizeof *monitor, MAP_PRIVATE);
  OK(mw_set_option("bias_after", "0"));
  OK(inlined_enter(monitor));
  if (mw_state(monitor) != MW_BIASED) {
    skip("no bias is granted here");
  }
  OK(inlined_exit(monitor));

  OK(mprotect(monitor, sizeof *monitor, PROT_READ));
  OK(inlined_enter(monitor));
  CHECK(mw_holds(monitor));
  OK(inlined_exit(monitor));
  CHECK(!mw_holds(monitor));
  return 0;
}
