/* Once no memory can be mapped, many threads make their first lock calls, hold many locks at once,
 * block and wait. glibc's locks need no memory, so none of this may fail. */
#include <sys/resource.h>

#include "rwlocks.h"

enum { MOST_THREADS = 2000, HELD = 100, STACK_SIZE = 256 * 1024 };

static struct counter common;
static pthread_mutex_t own[MOST_THREADS][HELD];
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;
static pthread_barrier_t exhausted;
static int count, arrived;

static void meet_the_others(void) {
  OK(pthread_mutex_lock(&common.mutex));
  bump_locked(&common, arrived % 8 == 0 ? 20 : 0);
  if (++arrived == count) {
    OK(pthread_cond_broadcast(&cond));
  }
  while (arrived < count) {
    OK(pthread_cond_wait(&cond, &common.mutex));
  }
  OK(pthread_mutex_unlock(&common.mutex));
}

static void* worker(void* arg) {
  pthread_mutex_t* mutexes = arg;
  pthread_barrier_wait(&exhausted);
  for (int i = 0; i < HELD; i++) {
    OK(pthread_mutex_lock(&mutexes[i]));
    OK(pthread_mutex_lock(&mutexes[i]));
  }
  OK(pthread_rwlock_rdlock(&rwlock));
  meet_the_others();
  release_rwlock(&rwlock);
  write_once(&rwlock);
  for (int i = 0; i < HELD; i++) {
    OK(pthread_mutex_unlock(&mutexes[i]));
    OK(pthread_mutex_unlock(&mutexes[i]));
    CHECK_EQ(pthread_mutex_unlock(&mutexes[i]), EPERM);
  }
  return NULL;
}

static void exhaust_address_space(void) {
  const struct rlimit nothing = {0, 0};
  OK(setrlimit(RLIMIT_AS, &nothing));
  if (mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
    skip("RLIMIT_AS is not enforced here");
  }
}

int main(void) {
  begin();
  count = MOST_THREADS / slowdown();
  pthread_attr_t attr;
  pthread_t threads[MOST_THREADS];
  OK(pthread_attr_init(&attr));
  OK(pthread_attr_setstacksize(&attr, STACK_SIZE));
  OK(pthread_barrier_init(&exhausted, NULL, count + 1));
  for (int t = 0; t < count; t++) {
    for (int i = 0; i < HELD; i++) {
      init_with_type(&own[t][i], PTHREAD_MUTEX_RECURSIVE);
    }
    OK(pthread_create(&threads[t], &attr, worker, own[t]));
  }
  exhaust_address_space();
  pthread_barrier_wait(&exhausted);
  for (int t = 0; t < count; t++) {
    join(threads[t]);
  }
  CHECK_EQ(common.value, count);
  return 0;
}
