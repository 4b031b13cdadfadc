/* Usage: filtered CALL PROGRAM [ARGUMENT...]
 *
 * Runs a program under a filter that kills it for one system call. */
#include "filters.h"

#define NAMED(call) \
  { #call, SYS_##call }

static const struct {
  const char* name;
  unsigned number;
} calls[] = {
    NAMED(acct),        NAMED(futex),      NAMED(getcpu),         NAMED(io_uring_setup),
    NAMED(madvise),     NAMED(membarrier), NAMED(sched_getparam), NAMED(sched_getscheduler),
    NAMED(sched_yield),
};

int main(int argc, char** argv) {
  for (size_t i = 0; argc > 2 && i < sizeof calls / sizeof calls[0]; i++) {
    if (strcmp(calls[i].name, argv[1]) == 0) {
      struct sock_filter rules[] = {
          LOAD_FIELD(nr),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      };
      apply_filter(rules, sizeof rules / sizeof rules[0], THIS_THREAD);
      execvp(argv[2], argv + 2);
    }
  }
  fail("filtered: expected a call that it knows, and a program that can be run\n");
}
