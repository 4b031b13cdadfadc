/* A thread with a cancellation pending takes over a mutex, blocks on a mutex and on a read-write
 * lock, signals and unlocks. None of these is a cancellation point: it must get through them all
 * and die only at testcancel. */
#include "harness.h"

static pthread_mutex_t idle, held;
static pthread_rwlock_t rwlock;
static pthread_cond_t cond;
static atomic_int stage;

static void* doomed(void* arg) {
  OK(pthread_cancel(pthread_self()));
  OK(pthread_mutex_lock(&idle));
  stage = 1;
  OK(pthread_mutex_lock(&held));
  stage = 2;
  OK(pthread_rwlock_rdlock(&rwlock));
  OK(pthread_cond_broadcast(&cond));
  OK(pthread_rwlock_unlock(&rwlock));
  OK(pthread_mutex_unlock(&held));
  OK(pthread_mutex_unlock(&idle));
  stage = 3;
  pthread_testcancel();
  return arg;
}

int main(void) {
  begin();
  warm(&idle);
  warm(&held);
  warm_rwlock(&rwlock);
  OK(pthread_mutex_lock(&held));
  OK(pthread_rwlock_wrlock(&rwlock));
  pthread_t thread = spawn(doomed, NULL);
  AWAIT(stage >= 1);
  sleep_ms(20);
  CHECK_EQ(stage, 1);
  OK(pthread_mutex_unlock(&held));
  AWAIT(stage >= 2);
  sleep_ms(20);
  CHECK_EQ(stage, 2);
  OK(pthread_rwlock_unlock(&rwlock));
  CHECK(join(thread) == PTHREAD_CANCELED);
  CHECK_EQ(stage, 3);
  return 0;
}
