/* Locks start no thread of their own: a process has one thread at start and again once its workers
 * are joined, as entering a user namespace requires. It must also end, with status 0, when its last
 * thread calls pthread_exit. */
#include "workloads.h"

static long thread_count(void) {
  char line[256];
  long count = -1;
  FILE* status = fopen("/proc/self/status", "r");
  CHECK(status);
  while (fgets(line, sizeof line, status) && sscanf(line, "Threads: %ld", &count) != 1) {
  }
  fclose(status);
  return count;
}

int main(void) {
  CHECK_EQ(thread_count(), 1);
  begin();
  static struct counter c;
  static pthread_cond_t cond;
  take_over_busy_mutexes(16, NULL, NULL);
  contend(&c);
  take_turns(&c.mutex, &cond);
  for (int tries = 0; tries < 500 && thread_count() != 1; tries++) {
    sleep_ms(2); /* The kernel reaps a thread a little after it is joined. */
  }
  CHECK_EQ(thread_count(), 1);
  pthread_exit(NULL);
}
