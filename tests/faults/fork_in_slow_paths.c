/* A thread goes down each slow path in turn, and is held at every system call on the way while the
 * process forks. Some of those calls come with a queue lock held or a revocation half done. In each
 * child all the locks must work. */
#include <linux/membarrier.h>
#include <markword/markword.h>

#include "counters.h"
#include "intercept.h"
#include "rwlocks.h"

static struct counter counter;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;
static mw_monitor_t monitor;
static int signalled;
static pthread_t partner;

/* ---- What the main thread arranges, and what the walker then does ---- */

static void nothing(void) {}
static void bias_mutex(void) { warm(&counter.mutex); }
static void lock_mutex(void) { OK(pthread_mutex_lock(&counter.mutex)); }
static void unlock_mutex(void) { OK(pthread_mutex_unlock(&counter.mutex)); }
static void visit_mutex(void) { bump(&counter); }
static void bias_rwlock(void) { read_often(&rwlock); }
static void write_rwlock(void) { write_once(&rwlock); }
static void keep_reading(void) { read_and_keep(&rwlock); }
static void stop_reading(void) { release_rwlock(&rwlock); }
static void join_partner(void) { join(partner); }

/* A deadline can pass while the walker is held, before it has parked. */
static void until_parked(void (*time_out)(const struct timespec*)) {
  const uint64_t before = count_of("parks");
  for (long ms = 50; count_of("parks") == before; ms *= 2) {
    const struct timespec soon = after_ms(CLOCK_REALTIME, ms);
    time_out(&soon);
  }
}

static void lock_by(const struct timespec* deadline) {
  CHECK_EQ(pthread_mutex_timedlock(&counter.mutex, deadline), ETIMEDOUT);
}

static void write_by(const struct timespec* deadline) {
  CHECK_EQ(pthread_rwlock_timedwrlock(&rwlock, deadline), ETIMEDOUT);
}

static void time_out_on_mutex(void) { until_parked(lock_by); }
static void time_out_on_rwlock(void) { until_parked(write_by); }

static void block_partner_on_mutex(void) {
  lock_mutex();
  partner = spawn_blocked(bump_once, &counter);
}

static void time_out_on_cond(void) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, 1);
  lock_mutex();
  CHECK_EQ(pthread_cond_timedwait(&cond, &counter.mutex, &soon), ETIMEDOUT);
  unlock_mutex();
}

static void* await_signal(void* arg) {
  lock_mutex();
  while (!signalled) {
    OK(pthread_cond_wait(&cond, &counter.mutex));
  }
  unlock_mutex();
  return arg;
}

static void block_partners_on_cond(void) {
  OK(pthread_detach(spawn_blocked(await_signal, NULL)));
  partner = spawn_blocked(await_signal, NULL);
}

static void broadcast(void) {
  lock_mutex();
  signalled = 1;
  OK(pthread_cond_broadcast(&cond));
  unlock_mutex();
}

static void time_out_on_monitor(void) {
  const struct timespec soon = after_ms(CLOCK_MONOTONIC, 1);
  OK(mw_enter(&monitor));
  CHECK_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, &soon), ETIMEDOUT);
  OK(mw_exit(&monitor));
}

static const struct path {
  const char* name;
  void (*arrange)(void), (*walk)(void), (*finish)(void);
  int passes; /* A system call that shows that the path was taken. */
} paths[] = {
    {"revoking a bias", bias_mutex, visit_mutex, nothing, SYS_membarrier},
    {"revoking a read bias", bias_rwlock, write_rwlock, nothing, SYS_membarrier},
    {"growing the pools, inflating and parking", lock_mutex, time_out_on_mutex, unlock_mutex,
     SYS_futex},
    {"waking a successor", block_partner_on_mutex, unlock_mutex, join_partner, SYS_futex},
    {"waiting on a condition", nothing, time_out_on_cond, nothing, SYS_futex},
    {"broadcasting", block_partners_on_cond, broadcast, join_partner, SYS_futex},
    {"waiting for a reader", keep_reading, time_out_on_rwlock, stop_reading, SYS_futex},
    {"waiting on a monitor", nothing, time_out_on_monitor, nothing, SYS_futex},
};

/* ---- The child ---- */

static void use_everything(const struct path* path) {
  const int tried = pthread_mutex_trylock(&counter.mutex);
  CHECK(tried == 0 || tried == EBUSY);
  counter.occupied = 0;
  unlock_mutex(); /* Any thread may unlock a default mutex. */
  contend(&counter);
  take_turns(&counter.mutex, &cond);
  OK(pthread_cond_destroy(&cond));
  OK(try_and_release(&counter.mutex));

  if (path->finish == stop_reading) {
    stop_reading();
    OK(pthread_rwlock_init(&rwlock, NULL)); /* As on glibc, it has gone to the vanished writer. */
  }
  read_often(&rwlock);
  OK(try_writing_anywhere(&rwlock));

  /* The walker holds the monitor for as long as it is outside the wait itself. */
  const int entered = mw_try_enter(&monitor);
  CHECK(entered == 0 || (entered == EBUSY && path->walk == time_out_on_monitor));
  if (entered == 0) {
    OK(mw_notify(&monitor));
    OK(mw_exit(&monitor));
    time_out_on_monitor();
    OK(mw_destroy(&monitor));
  }
}

/* ---- The parent ---- */

static atomic_int listener;

/* Its last system call, getppid, marks the end of the path. */
static void* walker(void* path) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  listener = intercept(rules, sizeof rules / sizeof rules[0]);
  ((const struct path*)path)->walk();
  getppid();
  syscall(SYS_exit, 0); /* Nobody would answer the calls that glibc makes as a thread ends. */
  return NULL;
}

static void fork_along(const struct path* path) {
  int forks = 0;
  bool taken = false;
  path->arrange();
  listener = -1;
  const pthread_t thread = spawn(walker, (void*)path);
  AWAIT(listener >= 0);
  for (bool ended = false; !ended; forks++) {
    const struct seccomp_notif call = next_call(listener);
    taken |= call.data.nr == path->passes;
    ended = call.data.nr == SYS_getppid;
    const pid_t child = fork_watched();
    if (child == 0) {
      use_everything(path);
      _exit(0);
    }
    if (status_of(child) != 0) {
      fail("after a fork at system call %d, while %s\n", call.data.nr, path->name);
    }
    let_through(listener, &call);
  }
  join(thread);
  OK(close(listener));
  path->finish();
  dprintf(STDOUT_FILENO, "%s: %d forks\n", path->name, forks);
  CHECK(taken);
}

/* Each path starts from the same state, in a process of its own. */
int main(void) {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
    skip("without membarrier there is no bias to revoke");
  }
  for (size_t i = 0; i < sizeof paths / sizeof paths[0]; i++) {
    const pid_t child = fork_watched();
    if (child == 0) {
      fork_along(&paths[i]);
      _exit(0);
    }
    const int status = status_of(child);
    if (status != 0) {
      return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }
  }
  return 0;
}
