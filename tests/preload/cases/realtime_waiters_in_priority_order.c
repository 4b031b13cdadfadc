/* Real-time threads block on a mutex, on a condition variable and as writers on a read-write lock.
 * They are served by priority and not in arrival order, even if they got their priority after they
 * had first waited for something else. */
#include "realtime.h"

enum way { MUTEX, SIGNAL_INSIDE, SIGNAL_OUTSIDE, WRITER, WAYS };
enum { THREADS = 5 };

static const int priorities[THREADS] = {2, 5, 1, 4, 3};
static pthread_mutex_t mutex;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;
static enum way way;
static int tokens, order[THREADS];
static atomic_int served;

static void time_out_at_once(void) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  const struct timespec now = after_ms(CLOCK_REALTIME, 0);
  OK(pthread_mutex_lock(&own));
  CHECK_EQ(pthread_cond_timedwait(&never, &own, &now), ETIMEDOUT);
  OK(pthread_mutex_unlock(&own));
}

static void* waiter(void* arg) {
  const int priority = *(const int*)arg;
  time_out_at_once();
  become_realtime(priority);
  OK(way == WRITER ? pthread_rwlock_wrlock(&rwlock) : pthread_mutex_lock(&mutex));
  if (way == SIGNAL_INSIDE || way == SIGNAL_OUTSIDE) {
    while (tokens == 0) {
      OK(pthread_cond_wait(&cond, &mutex));
    }
    tokens--;
  }
  order[served] = priority;
  served++;
  OK(way == WRITER ? pthread_rwlock_unlock(&rwlock) : pthread_mutex_unlock(&mutex));
  return NULL;
}

static void signal_one_by_one(void) {
  for (int i = 1; i <= THREADS; i++) {
    OK(pthread_mutex_lock(&mutex));
    tokens++;
    OK(way == SIGNAL_INSIDE ? pthread_cond_signal(&cond) : pthread_mutex_unlock(&mutex));
    OK(way == SIGNAL_INSIDE ? pthread_mutex_unlock(&mutex) : pthread_cond_signal(&cond));
    AWAIT(served == i);
  }
}

int main(void) {
  begin();
  for (way = 0; way < WAYS; way++) {
    pthread_t threads[THREADS];
    served = 0;
    warm(&mutex);
    if (way == MUTEX || way == WRITER) {
      OK(way == MUTEX ? pthread_mutex_lock(&mutex) : pthread_rwlock_wrlock(&rwlock));
    }
    for (int i = 0; i < THREADS; i++) {
      threads[i] = spawn_blocked(waiter, (void*)&priorities[i]);
    }
    if (way == MUTEX || way == WRITER) {
      OK(way == MUTEX ? pthread_mutex_unlock(&mutex) : pthread_rwlock_unlock(&rwlock));
    } else {
      signal_one_by_one();
    }
    for (int i = 0; i < THREADS; i++) {
      join(threads[i]);
    }
    for (int i = 0; i < THREADS; i++) {
      if (order[i] != THREADS - i) {
        fail("way %d: priority %d was served in place %d\n", way, order[i], i + 1);
      }
    }
  }
  return 0;
}
