/* After mutexes are in use, the program resets, ignores or handles all the real-time and other
 * spare signals. Locks must keep working, and the handler must see exactly the signals that the
 * program itself sends. */
#include "workloads.h"

static atomic_int received[NSIG];

static void count_signal(int signo) { received[signo]++; }

static int is_spare(int signo) {
  return signo >= SIGRTMIN || signo == SIGUSR1 || signo == SIGUSR2 || signo == SIGURG ||
         signo == SIGPWR || signo == SIGXCPU || signo == SIGPROF || signo == SIGWINCH;
}

static void set_spare_signals(void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler};
  for (int signo = 1; signo <= SIGRTMAX; signo++) {
    if (is_spare(signo)) {
      OK(sigaction(signo, &action, NULL));
    }
  }
}

static void reset_all(void) { set_spare_signals(SIG_DFL); }
static void ignore_all(void) { set_spare_signals(SIG_IGN); }
static void handle_all(void) { set_spare_signals(count_signal); }

int main(void) {
  begin();
  take_over_busy_mutexes(16, NULL, reset_all);
  take_over_busy_mutexes(16, NULL, ignore_all);
  take_over_busy_mutexes(16, NULL, handle_all);
  for (int signo = 1; signo <= SIGRTMAX; signo++) {
    if (!is_spare(signo)) {
      continue;
    }
    CHECK_EQ(received[signo], 0);
    OK(raise(signo));
    CHECK_EQ(received[signo], 1);
  }
  return 0;
}
