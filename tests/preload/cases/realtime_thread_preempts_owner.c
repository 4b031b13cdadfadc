/* On one CPU, a real-time thread wakes at any point of a lesser one's lock calls and wants the same
 * locks. The lesser thread cannot run until it blocks, so it must never spin or yield for ever. */
#include "realtime.h"

enum { ROUNDS = 1000 };

static struct counter c;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;
static atomic_int stop;

static void* lesser(void* arg) {
  const struct timespec long_ago = {1, 0};
  become_realtime(1);
  for (int i = 0; !stop; i++) {
    OK(pthread_mutex_lock(&c.mutex));
    if (i % 512 == 0) {
      int result = pthread_cond_timedwait(&cond, &c.mutex, &long_ago);
      CHECK(result == 0 || result == ETIMEDOUT);
    }
    bump_locked(&c, 0);
    OK(pthread_mutex_unlock(&c.mutex));
    OK(pthread_rwlock_rdlock(&rwlock));
    OK(pthread_rwlock_unlock(&rwlock));
  }
  return arg;
}

int main(void) {
  begin();
  stay_on_this_cpu();
  become_realtime(2);
  pthread_t thread = spawn(lesser, NULL);
  for (int round = 0; round < ROUNDS; round++) {
    sleep_us(20 + round % 200);
    OK(pthread_cond_broadcast(&cond));
    bump(&c);
    OK(pthread_rwlock_wrlock(&rwlock));
    OK(pthread_rwlock_unlock(&rwlock));
  }
  stop = 1;
  join(thread);
  CHECK(c.value > ROUNDS);
  return 0;
}
