/* A program starts under a filter that kills it on memory-policy and affinity calls, as hardened
 * service units do. It must reach main, and its locks must change hands and park their waiters,
 * with default options. */
#include "filters.h"

static void deny_resource_calls(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_set_mempolicy, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mbind, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  };
  apply_filter(rules, sizeof rules / sizeof rules[0], EVERY_THREAD);
}

int main(int argc, char** argv) {
  static struct counter counter;
  begin();
  if (argc == 1) {
    deny_resource_calls();
    OK(execl("/proc/self/exe", argv[0], "filtered", (char*)NULL));
  }
  CHECK_EQ(prctl(PR_GET_SECCOMP, 0, 0, 0, 0), SECCOMP_MODE_FILTER);
  take_over_busy_mutexes(32, NULL, NULL);
  contend(&counter);
  return 0;
}
