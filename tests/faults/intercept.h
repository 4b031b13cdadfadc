/* Stopping system calls on their way into the kernel, so that another thread can decide on each. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

/* Goes past libc, and so past the runtime, which would stop making the calls that are of interest.
 */
long unwatched_call(long number, long a, long b, long c);

/* Applies to the calling thread and to whatever it starts. Returns the listener for the calls on
 * which the rules say SECCOMP_RET_USER_NOTIF. */
static inline int intercept(struct sock_filter* rules, unsigned short count) {
  struct sock_fprog program = {count, rules};
  OK(unwatched_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0));
  const int listener = (int)unwatched_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                           SECCOMP_FILTER_FLAG_NEW_LISTENER, (long)&program);
  if (listener < 0) {
    skip("seccomp listeners are not available here");
  }
  return listener;
}

/* One system call, when the low half of one argument, less the ignored bits, has this value. */
struct pattern {
  uint32_t call;
  int argument;
  uint32_t value, ignored;
};

#define MAPPING_A_CHUNK \
  { SYS_mmap, 1, 64 * 1024, 0 }

static inline int intercept_only(struct pattern pattern) {
  const uint32_t low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(uint32_t) : 0;
  const uint32_t argument =
      offsetof(struct seccomp_data, args) + pattern.argument * sizeof(uint64_t);
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, pattern.call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument + low_half),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~pattern.ignored),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, pattern.value, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  return intercept(rules, sizeof rules / sizeof rules[0]);
}

static inline struct seccomp_notif next_call(int listener) {
  for (;;) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
      return call;
    }
    CHECK(errno == ENOENT || errno == EINTR);
  }
}

static inline void answer(int listener, struct seccomp_notif_resp response) {
  while (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) != 0 && errno != ENOENT) {
    CHECK_EQ(errno, EINTR); /* ENOENT only means that a signal has ended the call. */
  }
}

static inline void let_through(int listener, const struct seccomp_notif* call) {
  answer(listener,
         (struct seccomp_notif_resp){.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

/* The call is not made. An error of 0 makes it seem to succeed. */
static inline void turn_back(int listener, const struct seccomp_notif* call, int error) {
  answer(listener, (struct seccomp_notif_resp){.id = call->id, .error = -error});
}
