/* Hundreds of recursive mutexes are abandoned three deep, and their bytes become new ones. These
 * must start at depth zero, whichever thread takes them first and whatever the old ones had seen.
 */
#include "blocking.h"

enum { COUNT = 300 };

static pthread_mutex_t mutexes[COUNT];

static void renew_all(void) {
  for (int i = 0; i < COUNT / slowdown(); i++) {
    mutexes[i] = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  }
}

static void* time_out_on_some(void* arg) {
  for (int i = 0; i < COUNT / slowdown(); i += 7) {
    const struct timespec soon = after_us(CLOCK_REALTIME, 200);
    CHECK_EQ(pthread_mutex_timedlock(&mutexes[i], &soon), ETIMEDOUT);
  }
  return arg;
}

static void abandon_all(void) {
  renew_all();
  for (int i = 0; i < COUNT / slowdown(); i++) {
    if (i % 2) {
      warm(&mutexes[i]);
    }
    for (int depth = 0; depth < 3; depth++) {
      OK(pthread_mutex_lock(&mutexes[i]));
    }
  }
  join(spawn(time_out_on_some, NULL));
  renew_all();
}

static void* use_all(void* arg) {
  for (int i = 0; i < COUNT / slowdown(); i++) {
    CHECK_EQ(pthread_mutex_unlock(&mutexes[i]), EPERM);
    warm(&mutexes[i]);
    OK(pthread_mutex_lock(&mutexes[i]));
    OK(pthread_mutex_lock(&mutexes[i]));
    OK(pthread_mutex_unlock(&mutexes[i]));
    OK(pthread_mutex_unlock(&mutexes[i]));
    CHECK_EQ(pthread_mutex_unlock(&mutexes[i]), EPERM);
  }
  return arg;
}

int main(void) {
  begin();
  for (int round = 0; round < 4; round++) {
    abandon_all();
    if (round % 2) {
      use_all(NULL);
    }
    join(spawn(use_all, NULL));
    use_all(NULL);
  }
  return 0;
}
