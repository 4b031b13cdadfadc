/* A thread exits holding non-robust mutexes. They stay locked, and a new thread that gets the same
 * stack and pthread_t does not become their owner. The default one can still be unlocked by someone
 * else and then used again. */
#include "workloads.h"

enum { STACK_SIZE = 256 * 1024 };

static struct counter plain;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t* const all[] = {&plain.mutex, &recursive, &checked};

static void* deserter(void* arg) {
  for (int i = 0; i < 3; i++) {
    warm(all[i]);
    OK(pthread_mutex_lock(all[i]));
  }
  return arg;
}

static void* successor(void* arg) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  warm(&own);
  for (int i = 0; i < 3; i++) {
    struct timespec soon = after_ms(CLOCK_REALTIME, 2);
    CHECK_EQ(pthread_mutex_trylock(all[i]), EBUSY);
    CHECK_EQ(pthread_mutex_timedlock(all[i], &soon), ETIMEDOUT);
  }
  CHECK_EQ(pthread_mutex_unlock(&recursive), EPERM);
  CHECK_EQ(pthread_mutex_unlock(&checked), EPERM);
  return arg;
}

int main(void) {
  begin();
  pthread_attr_t attr;
  pthread_t thread;
  OK(pthread_attr_init(&attr));
  OK(pthread_attr_setstack(&attr, map_zeroed(STACK_SIZE, MAP_PRIVATE), STACK_SIZE));
  for (int life = 0; life < 5; life++) {
    OK(pthread_create(&thread, &attr, life == 0 ? deserter : successor, NULL));
    join(thread);
  }
  OK(pthread_mutex_unlock(&plain.mutex));
  contend(&plain);
  return 0;
}
