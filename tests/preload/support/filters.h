/* For the seccomp cases: the process denies itself system calls that glibc's locks never make. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "workloads.h"

#define LOAD_FIELD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ON_CALL(call, action) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)

enum reach { THIS_THREAD, EVERY_THREAD };

/* It passes to new threads, and stays in force across exec. */
static inline void apply_filter(struct sock_filter* rules, unsigned short count, enum reach reach) {
  struct sock_fprog program = {count, rules};
  OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  OK(reach == EVERY_THREAD
         ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program)
         : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

/* Barriers, signals, questions to the scheduler and the clocks of threads. Threads can still start
 * and end. */
static inline void deny_optional_calls(unsigned action, enum reach reach) {
  struct sock_filter rules[] = {
      LOAD_FIELD(nr),
      ON_CALL(membarrier, action),
      ON_CALL(tgkill, action),
      ON_CALL(tkill, action),
      ON_CALL(rt_tgsigqueueinfo, action),
      ON_CALL(getcpu, action),
      ON_CALL(sched_getattr, action),
      ON_CALL(sched_getparam, action),
      ON_CALL(sched_getscheduler, action),
      ON_CALL(sched_yield, action),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 3),
      LOAD_FIELD(args[0]),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 0x80000000, 0, 1), /* Those clocks' ids are negative. */
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  apply_filter(rules, sizeof rules / sizeof rules[0], reach);
}

/* The other four calls are for the case itself. After this no thread can start or end. */
static inline void allow_only_futex(void) {
  struct sock_filter rules[] = {
      LOAD_FIELD(nr),
      ON_CALL(futex, SECCOMP_RET_ALLOW),
      ON_CALL(clock_nanosleep, SECCOMP_RET_ALLOW),
      ON_CALL(nanosleep, SECCOMP_RET_ALLOW),
      ON_CALL(write, SECCOMP_RET_ALLOW),
      ON_CALL(exit_group, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  };
  apply_filter(rules, sizeof rules / sizeof rules[0], EVERY_THREAD);
}
