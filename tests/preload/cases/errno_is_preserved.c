/* Programs read errno after unlocking. No lock call may change it: not a thread's first, not one
 * that takes over another thread's mutex, blocks, wakes someone, times out or fails. */
#include "harness.h"

#define KEEPS_ERRNO(call, expected) \
  do {                              \
    errno = EXDEV;                  \
    CHECK_EQ(call, expected);       \
    CHECK_EQ(errno, EXDEV);         \
  } while (0)

static pthread_mutex_t idle, held, fought_over;
static pthread_rwlock_t rwlock;
static pthread_cond_t cond;
static atomic_int blocking;

static void fight(void) {
  for (int i = 0; i < 20000; i++) {
    KEEPS_ERRNO(pthread_mutex_lock(&fought_over), 0);
    KEEPS_ERRNO(pthread_cond_signal(&cond), 0);
    KEEPS_ERRNO(pthread_mutex_unlock(&fought_over), 0);
  }
}

static void* rival(void* arg) {
  KEEPS_ERRNO(pthread_mutex_lock(&idle), 0);
  struct timespec t = after_ms(CLOCK_REALTIME, 3);
  KEEPS_ERRNO(pthread_cond_timedwait(&cond, &idle, &t), ETIMEDOUT);
  KEEPS_ERRNO(pthread_mutex_unlock(&idle), 0);
  KEEPS_ERRNO(pthread_mutex_trylock(&held), EBUSY);
  t = after_ms(CLOCK_REALTIME, 3);
  KEEPS_ERRNO(pthread_mutex_timedlock(&held, &t), ETIMEDOUT);
  t = after_ms(CLOCK_REALTIME, 3);
  KEEPS_ERRNO(pthread_rwlock_timedrdlock(&rwlock, &t), ETIMEDOUT);
  blocking = 1;
  KEEPS_ERRNO(pthread_mutex_lock(&held), 0);
  KEEPS_ERRNO(pthread_rwlock_wrlock(&rwlock), 0);
  KEEPS_ERRNO(pthread_rwlock_unlock(&rwlock), 0);
  KEEPS_ERRNO(pthread_mutex_unlock(&held), 0);
  fight();
  return arg;
}

int main(void) {
  CHECK_EQ(errno, 0);
  begin();
  KEEPS_ERRNO(pthread_mutex_init(&idle, NULL), 0);
  KEEPS_ERRNO((warm(&idle), warm(&held), warm(&fought_over), warm_rwlock(&rwlock), 0), 0);
  OK(pthread_mutex_lock(&held));
  OK(pthread_rwlock_wrlock(&rwlock));
  pthread_t thread = spawn(rival, NULL);
  AWAIT(blocking);
  sleep_ms(5);
  KEEPS_ERRNO(pthread_mutex_unlock(&held), 0);
  sleep_ms(5);
  KEEPS_ERRNO(pthread_rwlock_unlock(&rwlock), 0);
  fight();
  join(thread);
  KEEPS_ERRNO(pthread_mutex_destroy(&held), 0);
  KEEPS_ERRNO(pthread_cond_destroy(&cond), 0);
  return 0;
}
