/* Browsers assert on glibc's own fields of a mutex. They read as on glibc whether it has had one
 * user or many, and after a fork. */
#include "workloads.h"

static void expect(const pthread_mutex_t* mutex, int depth) {
  const volatile typeof(mutex->__data)* fields = &mutex->__data;
  CHECK_EQ(fields->__lock, depth > 0);
  CHECK_EQ(fields->__owner, depth > 0 ? gettid() : 0);
  CHECK_EQ(fields->__nusers, depth > 0);
  if (depth > 0) {
    CHECK_EQ(fields->__count, fields->__kind == PTHREAD_MUTEX_RECURSIVE ? depth : 0);
  }
}

static void* inspect(void* arg) {
  pthread_mutex_t* mutex = arg;
  const int deepest = mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE ? 3 : 1;
  for (int pass = 0; pass < WARM_PAIRS; pass++) {
    for (int depth = 1; depth <= deepest; depth++) {
      OK(pthread_mutex_lock(mutex));
      expect(mutex, depth);
    }
    for (int depth = deepest - 1; depth >= 0; depth--) {
      OK(pthread_mutex_unlock(mutex));
      expect(mutex, depth);
    }
  }
  return NULL;
}

int main(void) {
  begin();
  static struct counter counters[] = {{.mutex = PTHREAD_MUTEX_INITIALIZER},
                                      {.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP},
                                      {.mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP}};
  for (size_t i = 0; i < sizeof counters / sizeof counters[0]; i++) {
    inspect(&counters[i].mutex);
    join(spawn(inspect, &counters[i].mutex));
    contend(&counters[i]);
    inspect(&counters[i].mutex);
    const pid_t child = fork_watched();
    if (child == 0) {
      inspect(&counters[i].mutex);
      _exit(0);
    }
    OK(status_of(child));
  }
  return 0;
}
