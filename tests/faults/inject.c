/* Usage: inject FAULT PROGRAM [ARGUMENT...]
 *
 * Runs a program on a kernel that seems to have one fault. Passes if the program does, and has met
 * the fault. */
#include <linux/futex.h>

#include "intercept.h"

/* The first few calls that match are spared, and so is a share of the rest. */
struct fault {
  const char* name;
  struct pattern pattern;
  int error;
  long spared_at_first, spared_percent;
};

#define ANY(call) \
  { call, 0, 0, UINT32_MAX }
#define PARKING \
  { SYS_futex, 1, FUTEX_WAIT_BITSET_PRIVATE, FUTEX_CLOCK_REALTIME }

static const struct fault faults[] = {
    {"membarrier-missing", ANY(SYS_membarrier), .error = ENOSYS},
    {"membarrier-refused-later", ANY(SYS_membarrier), .error = EPERM, .spared_at_first = 10},
    {"handler-refused", {SYS_rt_sigaction, 0, SIGURG, 0}, .error = EPERM},
    {"signal-refused", {SYS_tgkill, 2, SIGURG, 0}, .error = EPERM},
    {"signal-lost", {SYS_tgkill, 2, SIGURG, 0}, .error = 0},
    {"futex-interrupted", PARKING, .error = EINTR, .spared_percent = 50},
    {"futex-returns-early", PARKING, .error = 0, .spared_percent = 50},
    {"priority-refused", ANY(SYS_sched_getparam), .error = EPERM},
    {"wipe-on-fork-missing", {SYS_madvise, 2, MADV_WIPEONFORK, 0}, .error = EINVAL},
    {"chunks-refused", MAPPING_A_CHUNK, .error = ENOMEM},
};

static const struct fault* fault;
static atomic_int listener = -1;
static atomic_long strikes;

static const struct fault* find_fault(const char* name) {
  for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++) {
    if (strcmp(faults[i].name, name) == 0) {
      return &faults[i];
    }
  }
  fail("inject: there is no fault '%s'\n", name);
}

static void* strike(void* arg) {
  AWAIT(listener >= 0);
  for (long seen = 0;; seen++) {
    const struct seccomp_notif call = next_call(listener);
    if (seen < fault->spared_at_first || random() % 100 < fault->spared_percent) {
      let_through(listener, &call);
    } else {
      strikes++;
      turn_back(listener, &call, fault->error);
    }
  }
  return arg;
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fail("usage: inject FAULT PROGRAM [ARGUMENT...]\n");
  }
  fault = find_fault(argv[1]);
  spawn(strike, NULL); /* Before the filter, which it must not inherit. */
  listener = intercept_only(fault->pattern);
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    execvp(argv[2], argv + 2);
    fail("inject: cannot run %s: %s\n", argv[2], strerror(errno));
  }
  OK(status_of(child));
  printf("%s struck %ld times\n", fault->name, strikes);
  if (strikes == 0 && fault->pattern.value == SIGURG) {
    skip("no owner was found running, so no signal was sent");
  }
  CHECK(strikes > 0);
  return 0;
}
