/* A fiber that holds no monitor may move to another thread, and what it enters then is that
 * thread's. Compilers are tempted to look up the thread only once for the fiber's loop. */
#include <markword/markword.h>
#include <ucontext.h>

#include "harness.h"

static mw_monitor_t monitor;
static ucontext_t fiber, host;
static char stack[1 << 18];

static void keep_entering(void) {
  for (;;) {
    OK(mw_enter(&monitor));
    CHECK(mw_holds(&monitor));
    OK(mw_exit(&monitor));
    OK(swapcontext(&fiber, &host));
  }
}

static void* resume(void* unused) {
  OK(swapcontext(&host, &fiber));
  return unused;
}

int main(void) {
  begin();
  OK(getcontext(&fiber));
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&fiber, keep_entering, 0);
  resume(NULL);
  join(spawn(resume, NULL));
  resume(NULL);
}
