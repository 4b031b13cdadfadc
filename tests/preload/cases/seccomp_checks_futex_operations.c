/* A filter allows only the futex operations that glibc's locks use without a deadline. */
#include <linux/futex.h>

#include "filters.h"
#include "rwlocks.h"

#define ALLOW_OPERATION(operation) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, operation, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void check_futex_operations(void) {
  struct sock_filter rules[] = {
      LOAD_FIELD(nr),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      LOAD_FIELD(args[1]),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~FUTEX_PRIVATE_FLAG),
      ALLOW_OPERATION(FUTEX_WAIT),
      ALLOW_OPERATION(FUTEX_WAKE),
      ALLOW_OPERATION(FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  };
  apply_filter(rules, sizeof rules / sizeof rules[0], EVERY_THREAD);
}

int main(void) {
  static struct counter counter;
  static pthread_cond_t cond;
  static pthread_rwlock_t rwlock;
  begin();
  OK(pthread_mutex_lock(&counter.mutex));
  const pthread_t early = spawn_blocked(bump_once, &counter);
  check_futex_operations();
  OK(pthread_mutex_unlock(&counter.mutex));
  join(early);
  for (int i = 0; i < 20; i++) {
    contend(&counter);
  }
  take_turns(&counter.mutex, &cond);

  OK(pthread_rwlock_wrlock(&rwlock));
  const pthread_t waiters[] = {spawn_blocked(write_once, &rwlock),
                               spawn_blocked(read_often, &rwlock),
                               spawn_blocked(write_once, &rwlock)};
  release_rwlock(&rwlock);
  for (int i = 0; i < 3; i++) {
    join(waiters[i]);
  }
  return 0;
}
