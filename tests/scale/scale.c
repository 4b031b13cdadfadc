/* Usage: scale SHAPE
 *
 * Runs a workload at a tenth of its size and at its full size, each in a new process, and compares
 * the CPU time for each item. The workloads check their own use of memory. */
#include <markword/markword.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "footprint.h"
#include "harness.h"

/* Linear growth gives 1 and quadratic growth 10. Caches and the kernel's tables add a little. */
static const double MOST_SLOWDOWN = 5;

/* For what does not grow with the size: the first chunk of each pool, and the test's own pages. */
enum { FIXED_KIB = 512, KIB_FOR_A_THREAD = 4, STACK_SIZE = 256 * 1024 };

static void check_growth(long since_kib, long allowed_kib) {
  const long growth = anonymous_kib() - since_kib;
  dprintf(STDOUT_FILENO, "  memory grew by %ld KiB, of %ld allowed\n", growth, allowed_kib);
  CHECK(growth <= allowed_kib);
}

/* Its pages are in place already, so they are no part of any growth. */
static void* resident_zeros(size_t size) { return memset(map_zeroed(size, MAP_PRIVATE), 0, size); }

/* ---- Threads ---- */

static struct {
  long size;
  pthread_barrier_t stage;
  mw_monitor_t monitor;
  long at_monitor;
  pthread_mutex_t mutex;
  pthread_cond_t cond;
  long at_cond;
  pthread_rwlock_t rwlock;
} crowd;

/* Enough to earn a bias under bias_after=0, which this program sets. */
static void use_own_lock(void) {
  mw_monitor_t own = MW_MONITOR_INIT;
  OK(mw_enter(&own));
  OK(mw_exit(&own));
}

static void meet_at_monitor(void) {
  OK(mw_enter(&crowd.monitor));
  if (++crowd.at_monitor == crowd.size) {
    OK(mw_notify_all(&crowd.monitor));
  }
  while (crowd.at_monitor < crowd.size) {
    OK(mw_wait(&crowd.monitor));
  }
  OK(mw_exit(&crowd.monitor));
}

static void meet_at_cond(void) {
  OK(pthread_mutex_lock(&crowd.mutex));
  if (++crowd.at_cond == crowd.size) {
    OK(pthread_cond_broadcast(&crowd.cond));
  }
  while (crowd.at_cond < crowd.size) {
    OK(pthread_cond_wait(&crowd.cond, &crowd.mutex));
  }
  OK(pthread_mutex_unlock(&crowd.mutex));
}

/* They set out one by one, or the time would be that of a queue for the kernel's mmap lock. */
static void* one_of_the_crowd(void* turn) {
  pthread_barrier_wait(&crowd.stage);
  OK(sem_wait(turn));
  use_own_lock();
  OK(pthread_rwlock_rdlock(&crowd.rwlock));
  OK(sem_post((sem_t*)turn + 1));
  meet_at_monitor();
  meet_at_cond();
  OK(pthread_rwlock_unlock(&crowd.rwlock));
  pthread_barrier_wait(&crowd.stage);
  pthread_barrier_wait(&crowd.stage); /* Stays alive to be measured. */
  return NULL;
}

/* What a lock call adds to a thread's stack counts towards that thread's cost. */
static void live_threads(long size) {
  pthread_t* threads = resident_zeros(size * sizeof *threads);
  sem_t* turns = resident_zeros((size + 1) * sizeof *turns);
  crowd.size = size;
  for (long i = 0; i <= size; i++) {
    OK(sem_init(&turns[i], 0, 0));
  }
  OK(pthread_barrier_init(&crowd.stage, NULL, size + 1));
  for (long i = 0; i < size; i++) {
    const int error = pthread_create(&threads[i], NULL, one_of_the_crowd, &turns[i]);
    if (error == EAGAIN) {
      skip("this machine does not allow so many threads");
    }
    OK(error);
  }
  pthread_barrier_wait(&crowd.stage);
  const long before = anonymous_kib();
  OK(sem_post(&turns[0]));
  pthread_barrier_wait(&crowd.stage);
  OK(pthread_rwlock_trywrlock(&crowd.rwlock));
  check_growth(before, size * KIB_FOR_A_THREAD);
  pthread_barrier_wait(&crowd.stage);
  for (long i = 0; i < size; i++) {
    join(threads[i]);
  }
  CHECK(crowd.at_monitor == size && crowd.at_cond == size);
}

/* Each leaves a bias behind, on a monitor that the next one takes. */
static void* one_in_the_line(void* monitors) {
  mw_monitor_t* pair = monitors;
  for (int i = 0; i < 2; i++) {
    OK(mw_enter(&pair[i]));
    OK(mw_exit(&pair[i]));
  }
  OK(pthread_mutex_lock(&crowd.mutex));
  crowd.at_cond++;
  OK(pthread_mutex_unlock(&crowd.mutex));
  return NULL;
}

static void threads_in_turn(long size) {
  mw_monitor_t* monitors = resident_zeros((size + 1) * sizeof *monitors);
  const long before = anonymous_kib();
  for (long i = 0; i < size; i++) {
    join(spawn(one_in_the_line, &monitors[i]));
  }
  CHECK_EQ(crowd.at_cond, size);
  check_growth(before, FIXED_KIB);
}

/* ---- Locks ---- */

struct row {
  long size;
  mw_monitor_t* monitors;
  pthread_mutex_t* mutexes;
};

/* A wait inflates one in a hundred. */
static void* use_each(void* arg) {
  const struct row* row = arg;
  const struct timespec long_ago = {-1, 0};
  for (long i = 0; i < row->size; i++) {
    OK(mw_enter(&row->monitors[i]));
    if (i % 100 == 0) {
      CHECK_EQ(mw_wait_until(&row->monitors[i], CLOCK_MONOTONIC, &long_ago), ETIMEDOUT);
    }
    OK(mw_exit(&row->monitors[i]));
  }
  return NULL;
}

static void many_locks(long size) {
  struct row row = {size, resident_zeros(size * sizeof(mw_monitor_t)), NULL};
  const long before = anonymous_kib();
  use_each(&row);
  join(spawn(use_each, &row));
  use_each(&row);
  check_growth(before, FIXED_KIB);
}

static void* find_each_busy(void* arg) {
  const struct row* row = arg;
  for (long i = 0; i < row->size; i++) {
    CHECK_EQ(mw_try_enter(&row->monitors[i]), EBUSY);
    CHECK_EQ(pthread_mutex_trylock(&row->mutexes[i]), EBUSY);
  }
  return NULL;
}

/* So many monitors, two deep, and as many mutexes. They are released oldest first and newest first,
 * since a list would make one of those slow. */
static void locks_held(long size) {
  enum { PASSES = 10 };
  struct row row = {size, resident_zeros(size * sizeof(mw_monitor_t)),
                    resident_zeros(size * sizeof(pthread_mutex_t))};
  const long before = anonymous_kib();
  for (int pass = 0; pass < PASSES; pass++) {
    for (long i = 0; i < size; i++) {
      OK(mw_enter(&row.monitors[i]));
      OK(mw_enter(&row.monitors[i]));
      OK(pthread_mutex_lock(&row.mutexes[i]));
    }
    join(spawn(find_each_busy, &row));
    if (pass == PASSES - 1) {
      check_growth(before, FIXED_KIB);
    }
    for (long step = 0; step < size; step++) {
      const long i = pass % 2 ? step : size - 1 - step;
      OK(mw_exit(&row.monitors[i]));
      OK(mw_exit(&row.monitors[i]));
      OK(pthread_mutex_unlock(&row.mutexes[i]));
      CHECK(mw_is_idle(&row.monitors[i]));
    }
  }
}

/* ---- Measuring ---- */

static const struct shape {
  const char* name;
  void (*run)(long size);
  long size;
} shapes[] = {
    {"live-threads", live_threads, 10000},
    {"threads-in-turn", threads_in_turn, 100000},
    {"many-locks", many_locks, 10000000},
    {"locks-held", locks_held, 100000},
};

static double nanoseconds_for_each(const struct shape* shape, long size) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    shape->run(size);
    _exit(0);
  }
  int status = 0;
  struct rusage usage;
  CHECK_EQ(wait4(child, &status, 0, &usage), child);
  CHECK(WIFEXITED(status));
  if (status != 0) {
    _exit(WEXITSTATUS(status));
  }
  struct timeval cpu;
  timeradd(&usage.ru_utime, &usage.ru_stime, &cpu);
  const double each = (1e9 * cpu.tv_sec + 1e3 * cpu.tv_usec) / size;
  dprintf(STDOUT_FILENO, "%s %ld: %.0f ns each\n", shape->name, size, each);
  return each;
}

int main(int argc, char** argv) {
  pthread_attr_t attr;
  OK(pthread_attr_init(&attr));
  OK(pthread_attr_setstacksize(&attr, STACK_SIZE));
  OK(pthread_setattr_default_np(&attr));
  OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)); /* A huge page would count as 2 MiB of growth. */
  OK(mw_set_option("bias_after", "0"));
  for (size_t i = 0; argc == 2 && i < sizeof shapes / sizeof shapes[0]; i++) {
    if (strcmp(argv[1], shapes[i].name) == 0) {
      const double small = nanoseconds_for_each(&shapes[i], shapes[i].size / 10);
      const double full = nanoseconds_for_each(&shapes[i], shapes[i].size);
      CHECK(full <= MOST_SLOWDOWN * small);
      return 0;
    }
  }
  fail("usage: scale live-threads | threads-in-turn | many-locks | locks-held\n");
}
