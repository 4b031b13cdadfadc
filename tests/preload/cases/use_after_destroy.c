/* Programs use static locks after their destructors have run. On glibc a destroyed mutex refuses
 * with EINVAL and never blocks, and destroyed condition variables and read-write locks work on. */
#include "rwlocks.h"

static struct counter c;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;

static void* find_it_destroyed(void* mutex) {
  const struct timespec far = after_ms(CLOCK_REALTIME, 60000);
  CHECK_EQ(pthread_mutex_lock(mutex), EINVAL);
  CHECK_EQ(pthread_mutex_trylock(mutex), EINVAL);
  CHECK_EQ(pthread_mutex_timedlock(mutex, &far), EINVAL);
  CHECK_EQ(pthread_mutex_unlock(mutex), EINVAL);
  CHECK_EQ(pthread_cond_wait(&cond, mutex), EINVAL);
  OK(pthread_mutex_destroy(mutex));
  return NULL;
}

int main(void) {
  begin();
  for (int recursive = 0; recursive < 2; recursive++) {
    init_with_type(&c.mutex, recursive ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_DEFAULT);
    contend(&c);
    warm(&c.mutex);
    OK(pthread_mutex_destroy(&c.mutex));
    find_it_destroyed(&c.mutex);
    join(spawn(find_it_destroyed, &c.mutex));
  }

  OK(pthread_mutex_init(&c.mutex, NULL));
  OK(pthread_cond_destroy(&cond));
  OK(pthread_cond_signal(&cond));
  OK(pthread_cond_broadcast(&cond));
  take_turns(&c.mutex, &cond);
  OK(pthread_cond_destroy(&cond));

  read_and_keep(&rwlock);
  OK(pthread_rwlock_destroy(&rwlock));
  CHECK_EQ(try_writing_anywhere(&rwlock), EBUSY);
  release_rwlock(&rwlock);
  OK(pthread_rwlock_destroy(&rwlock));
  OK(try_writing_anywhere(&rwlock));
  return 0;
}
