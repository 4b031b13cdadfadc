/* With some locks in heavy use, and a crowd of threads that have never locked, a program confines
 * itself to futex. Every kind of lock must go on working, for all of them. */
#include "filters.h"
#include "rwlocks.h"

enum { CROWD = 300 };

static struct counter counter;
static pthread_cond_t cond, all_here;
static struct rally rally = {&counter.mutex, &cond, 0};
static pthread_rwlock_t rwlock;
static pthread_barrier_t stage, crowd_stage;
static int arrived;

static void* one_of_the_crowd(void* arg) {
  pthread_barrier_wait(&crowd_stage); /* It has started. */
  pthread_barrier_wait(&crowd_stage); /* The filter is in force. */
  OK(pthread_rwlock_rdlock(&rwlock));
  release_rwlock(&rwlock);
  write_once(&rwlock);
  OK(pthread_mutex_lock(&counter.mutex));
  if (++arrived == CROWD) {
    OK(pthread_cond_broadcast(&all_here));
  }
  while (arrived < CROWD) {
    OK(pthread_cond_wait(&all_here, &counter.mutex));
  }
  OK(pthread_mutex_unlock(&counter.mutex));
  pthread_barrier_wait(&crowd_stage);
  pthread_barrier_wait(&crowd_stage); /* For good. */
  return arg;
}

static void use_locks(int side) {
  warm(&counter.mutex);
  bump_many(&counter);
  play_side(&rally, side);
  pthread_barrier_wait(&stage);
}

static void* partner(void* arg) {
  warm(&counter.mutex);
  read_and_keep(&rwlock);
  pthread_barrier_wait(&stage);
  pthread_barrier_wait(&stage);
  release_rwlock(&rwlock);
  use_locks(1);
  pthread_barrier_wait(&stage);
  const struct timespec soon = after_ms(CLOCK_REALTIME, 5);
  CHECK_EQ(pthread_mutex_timedlock(&counter.mutex, &soon), ETIMEDOUT);
  CHECK(has_passed(CLOCK_REALTIME, soon));
  _exit(0);
  return arg;
}

int main(void) {
  begin();
  OK(pthread_barrier_init(&stage, NULL, 2));
  OK(pthread_barrier_init(&crowd_stage, NULL, CROWD + 1));
  pthread_t thread = spawn(partner, NULL);
  for (int i = 0; i < CROWD; i++) {
    spawn(one_of_the_crowd, NULL);
  }
  pthread_barrier_wait(&crowd_stage);
  pthread_barrier_wait(&stage);
  allow_only_futex();

  CHECK_EQ(pthread_rwlock_trywrlock(&rwlock), EBUSY);
  pthread_barrier_wait(&stage);
  use_locks(0);
  CHECK_EQ(counter.value, 2 * CONTEND_BUMPS);
  pthread_barrier_wait(&crowd_stage);
  pthread_barrier_wait(&crowd_stage);
  OK(pthread_mutex_lock(&counter.mutex));
  pthread_barrier_wait(&stage);
  join(thread);
  return 1;
}
