/* A collector protects its heap, to learn from the faults which pages are written. A snapshot is
 * written there while the runtime blocks signals, and a fault that is blocked kills the process. */
#include <markword/markword.h>
#include <signal.h>
#include <sys/mman.h>

#include "harness.h"

static mw_monitor_t monitor;
static mw_thread_t* heap;
static volatile sig_atomic_t faults;

static void note_write(int signal) {
  faults += signal == SIGSEGV;
  OK(mprotect(heap, sizeof *heap, PROT_READ | PROT_WRITE));
}

static void* wait_in_monitor(void* unused) {
  MW_GUARD(&monitor);
  OK(mw_wait(&monitor));
  return unused;
}

int main(void) {
  arm_watchdog();
  heap = mmap(NULL, sizeof *heap, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(heap != MAP_FAILED);
  OK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = note_write}, NULL));

  const pthread_t waiter = spawn(wait_in_monitor, NULL);
  mw_snapshot_t seen;
  AWAIT(mw_snapshot(&monitor, &seen, heap, 1) == 0 && seen.wait_set == 1);
  CHECK(faults == 1 && *heap != 0);

  OK(mw_enter(&monitor));
  OK(mw_notify(&monitor));
  OK(mw_exit(&monitor));
  join(waiter);
  return 0;
}
