/* A filter kills the process on any call that markword(7) does not list for a running program. */
#include "barrier_filter.h"

#define ALLOW(call)                                      \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static struct counter counter;
static pthread_cond_t cond;
static struct rally rally = {&counter.mutex, &cond, 0};
static pthread_rwlock_t rwlock;
static pthread_barrier_t stage;

static void allow_only_listed_calls(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      ALLOW(clock_gettime),
      ALLOW(futex),
      ALLOW(getcpu),
      ALLOW(membarrier),
      ALLOW(mmap),
      ALLOW(munmap),
      ALLOW(rt_sigprocmask),
      ALLOW(sched_getparam),
      ALLOW(sched_getscheduler),
      ALLOW(sched_yield),
      /* For the case itself. */
      ALLOW(clock_nanosleep),
      ALLOW(exit_group),
      ALLOW(nanosleep),
      ALLOW(write),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  };
  apply_filter(rules, sizeof rules / sizeof rules[0]);
}

static void use_locks(int side) {
  pthread_barrier_wait(&stage);
  warm(&counter.mutex);
  warm_rwlock(&rwlock);
  bump_many(&counter);
  play_side(&rally, side);
  pthread_barrier_wait(&stage);
}

static void* partner(void* arg) {
  pthread_barrier_wait(&stage);
  use_locks(1);
  pthread_barrier_wait(&stage);
  const struct timespec soon = after_ms(CLOCK_REALTIME, 5);
  CHECK_EQ(pthread_mutex_timedlock(&counter.mutex, &soon), ETIMEDOUT);
  _exit(0);
  return arg;
}

int main(void) {
  begin();
  OK(pthread_barrier_init(&stage, NULL, 2));
  pthread_t thread = spawn(partner, NULL);
  pthread_barrier_wait(&stage);
  allow_only_listed_calls();
  use_locks(0);
  OK(pthread_mutex_lock(&counter.mutex));
  pthread_barrier_wait(&stage);
  join(thread);
  return 1;
}
