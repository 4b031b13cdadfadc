/* mmap is slow, so that a whole herd of threads finds a pool empty and sets out to grow it. The
 * pool must grow by what they need, and not by a chunk for each of them. */
#include <markword/markword.h>

#include "intercept.h"

enum { HERD = 100, CHUNK_KIB = 64 };

static atomic_int listener = -1;
static atomic_bool gathering;
static pthread_barrier_t stage;

static void* hold_up_mappings(void* arg) {
  AWAIT(listener >= 0);
  for (struct seccomp_notif held[HERD];;) {
    int count = 0;
    do {
      held[count++] = next_call(listener);
    } while (gathering && count < HERD);
    gathering = false;
    for (int i = 0; i < count; i++) {
      let_through(listener, &held[i]);
    }
  }
  return arg;
}

static void next_stage(void) {
  pthread_barrier_wait(&stage);
  pthread_barrier_wait(&stage);
}

/* Needs a thread record, then an ObjectMonitor, then a waiter. */
static void* one_of_the_herd(void* arg) {
  const struct timespec long_ago = {0, 0};
  mw_monitor_t monitor = MW_MONITOR_INIT;
  next_stage();
  MW_GUARD(&monitor);
  next_stage();
  CHECK(mw_hash(&monitor) != 0);
  next_stage();
  CHECK_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, &long_ago), ETIMEDOUT);
  next_stage();
  return arg;
}

static long mapped_kib(void) {
  long pages = 0;
  FILE* statm = fopen("/proc/self/statm", "r");
  CHECK(statm && fscanf(statm, "%ld", &pages) == 1);
  OK(fclose(statm));
  return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(void) {
  static const char* const pools[] = {"thread records", "monitors", "waiters"};
  if (access("/sys/devices/system/node/node1", F_OK) == 0) {
    skip("with several nodes the pools are mapped in advance");
  }
  arm_watchdog();
  OK(pthread_barrier_init(&stage, NULL, HERD + 1));
  spawn(hold_up_mappings, NULL); /* Before the filter, which it must not inherit. */
  listener = intercept_only((struct pattern)MAPPING_A_CHUNK);
  for (int i = 0; i < HERD; i++) {
    spawn(one_of_the_herd, NULL);
  }
  pthread_barrier_wait(&stage);
  for (size_t i = 0; i < sizeof pools / sizeof pools[0]; i++) {
    const long before = mapped_kib();
    gathering = true;
    next_stage();
    const long chunks = (mapped_kib() - before) / CHUNK_KIB;
    dprintf(STDOUT_FILENO, "%s: %ld chunks\n", pools[i], chunks);
    CHECK(!gathering && chunks < HERD / 4);
  }
  return 0;
}
