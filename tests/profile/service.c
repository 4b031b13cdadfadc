/* A service to record while it runs. It carries out each line of its input, and answers "done". */
#include <sys/epoll.h>

#include "blocking.h"
#include "filters.h"

static pthread_mutex_t ledger_lock, jam_lock, busy_lock, slow_lock, fight_lock;
static pthread_mutex_t nested_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_ready, tick;
static pthread_t jammed;

static void* pass_through(void* mutex) {
  OK(pthread_mutex_lock(mutex));
  OK(pthread_mutex_unlock(mutex));
  return NULL;
}

static void wait_in_vain(pthread_mutex_t* mutex, long us) {
  OK(pthread_mutex_lock(mutex));
  const struct timespec soon = after_us(CLOCK_REALTIME, us);
  CHECK_EQ(pthread_mutex_timedlock(mutex, &soon), ETIMEDOUT);
  OK(pthread_mutex_unlock(mutex));
}

static void stall(void) { wait_in_vain(&ledger_lock, 20000); }

static void* want_jam(void* unused) {
  pass_through(&jam_lock);
  return unused;
}

static void jam(void) {
  OK(pthread_mutex_lock(&jam_lock));
  jammed = spawn_blocked(want_jam, NULL);
  OK(pthread_setname_np(jammed, "jammed"));
}

static void unjam(void) {
  OK(pthread_mutex_unlock(&jam_lock));
  join(jammed);
}

static pthread_mutex_t robust_lock;

static void jam_robustly(void) {
  pthread_mutexattr_t attributes;
  OK(pthread_mutexattr_init(&attributes));
  OK(pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
  OK(pthread_mutex_init(&robust_lock, &attributes));
  OK(pthread_mutex_lock(&robust_lock));
  spawn_blocked(pass_through, &robust_lock);
}

static void restart(void) {
  CHECK_EQ(write(STDOUT_FILENO, "done\n", 5), 5);
  execl("/proc/self/exe", "service", NULL);
  fail("cannot restart\n");
}

static void pin(void) { OK(mlockall(MCL_FUTURE | MCL_ONFAULT)); }

static void* await_work(void* unused) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  OK(pthread_mutex_lock(&own));
  while (pthread_cond_wait(&work_ready, &own) == 0) {
  }
  return unused;
}

/* A signal or a stop would make this fail with EINTR. */
static void* await_events(void* unused) {
  struct epoll_event event;
  epoll_wait(epoll_create1(0), &event, 1, -1);
  fail("epoll_wait has returned\n");
  return unused;
}

static void idle(void) {
  spawn_blocked(await_work, NULL);
  OK(pthread_setname_np(spawn_blocked(await_events, NULL), "poller"));
}

/* It soon has a bias, and then takes no slow path at all. */
static void* keep_busy(void* unused) {
  for (;;) {
    pass_through(&busy_lock);
  }
  return unused;
}

static void busy(void) { spawn(keep_busy, NULL); }

static void* scuffle(void* unused) {
  for (int i = 0; i < 2000; i++) {
    OK(pthread_mutex_lock(&fight_lock));
    i % 100 == 0 ? sleep_us(20) : spin(50);
    OK(pthread_mutex_unlock(&fight_lock));
  }
  return unused;
}

static void* start_contenders(void* unused) {
  for (;;) {
    const pthread_t other = spawn(scuffle, NULL);
    scuffle(NULL);
    join(other);
  }
  return unused;
}

static void fight(void) {
  spawn(start_contenders, NULL);
  spawn(start_contenders, NULL);
}

static void hold(void) {
  OK(pthread_mutex_lock(&slow_lock));
  OK(pthread_mutex_lock(&nested_lock));
  pass_through(&nested_lock);
  sleep_ms(2);
  OK(pthread_mutex_unlock(&nested_lock));
  OK(pthread_mutex_unlock(&slow_lock));
}

static void count(void) {
  for (int i = 0; i < 1000000; i++) {
    pass_through(&busy_lock);
    pass_through(&busy_lock);
    OK(pthread_rwlock_rdlock(&index_lock));
    OK(pthread_rwlock_unlock(&index_lock));
  }
}

static pthread_mutex_t* make_lock(void) {
  pthread_mutex_t* mutex = malloc(sizeof *mutex);
  OK(pthread_mutex_init(mutex, NULL));
  return mutex;
}

static void classes(void) {
  for (int i = 0; i < 50; i++) {
    wait_in_vain(make_lock(), 500);
    wait_in_vain(calloc(1, sizeof(pthread_mutex_t)), 500);
  }
  pthread_mutex_t* reused = make_lock();
  wait_in_vain(reused, 500);
  OK(pthread_mutex_destroy(reused));
  *reused = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  wait_in_vain(reused, 500);
}

static void* doze(void* unused) {
  OK(pthread_setname_np(pthread_self(), "dozer"));
  pass_through(&slow_lock);
  sleep_ms(100);
  return unused;
}

static void nap(void) { join(spawn(doze, NULL)); }

static void* await_tick(void* unused) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  const struct timespec soon = after_us(CLOCK_REALTIME, 200);
  OK(pthread_mutex_lock(&own));
  CHECK_EQ(pthread_cond_timedwait(&tick, &own, &soon), ETIMEDOUT);
  return unused;
}

static void flood(void) {
  for (int i = 0; i < 600; i++) {
    join(spawn(await_tick, NULL));
  }
}

static void stall_in_child(void) {
  const pid_t child = fork_watched();
  if (child == 0) {
    stall();
    _exit(0);
  }
  CHECK_EQ(status_of(child), 0);
}

static void sandbox(void) {
  struct sock_filter rules[] = {
      LOAD_FIELD(nr),
      ON_CALL(futex, SECCOMP_RET_ALLOW),
      ON_CALL(read, SECCOMP_RET_ALLOW),
      ON_CALL(write, SECCOMP_RET_ALLOW),
      ON_CALL(exit_group, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  };
  apply_filter(rules, sizeof rules / sizeof rules[0], EVERY_THREAD);
}

/* glibc's locks make no system call while they are free. */
static void strict(void) { OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)); }

static void touch(void) { pass_through(&slow_lock); }

#ifdef __x86_64__
static void hidden_strict(void) {
  long result = SYS_prctl;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(PR_SET_SECCOMP), "S"(SECCOMP_MODE_STRICT)
                   : "rcx", "r11", "memory");
  OK(result);
}
#endif

int main(void) {
  static const struct {
    const char* line;
    void (*run)(void);
  } orders[] = {
      {"stall\n", stall},
      {"jam\n", jam},
      {"unjam\n", unjam},
      {"jam-robustly\n", jam_robustly},
      {"pin\n", pin},
      {"restart\n", restart},
      {"idle\n", idle},
      {"busy\n", busy},
      {"fight\n", fight},
      {"count\n", count},
      {"classes\n", classes},
      {"nap\n", nap},
      {"flood\n", flood},
      {"touch\n", touch},
      {"fork\n", stall_in_child},
      {"sandbox\n", sandbox},
      {"strict\n", strict},
      {"hold\n", hold},
#ifdef __x86_64__
      {"hidden-strict\n", hidden_strict},
#endif
  };
  for (char line[32]; fgets(line, sizeof line, stdin) != NULL;) {
    size_t i = 0;
    while (strcmp(line, orders[i].line) != 0) {
      CHECK(++i < sizeof orders / sizeof *orders);
    }
    orders[i].run();
    CHECK_EQ(write(STDOUT_FILENO, "done\n", 5), 5);
  }
  return 0;
}
