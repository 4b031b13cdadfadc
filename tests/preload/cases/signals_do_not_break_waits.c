/* Signals without SA_RESTART keep hitting a thread that is blocked on a mutex, a read-write lock or
 * a condition variable. Its handler must run each time, and the call must neither return EINTR nor
 * return before it has the lock. */
#include "harness.h"

enum way { LOCK, TIMEDLOCK, RDLOCK, WRLOCK, COND_WAIT, WAYS };

static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock;
static pthread_cond_t cond;
static atomic_int started, handled, released;

static void handler(int signo) { handled += signo == SIGUSR1; }

static void* waiter(void* arg) {
  enum way way = (enum way)(intptr_t)arg;
  struct timespec far = after_ms(CLOCK_REALTIME, 15000);
  if (way == COND_WAIT) {
    OK(pthread_mutex_lock(&mutex));
  }
  started = 1;
  switch (way) {
    case LOCK:
      OK(pthread_mutex_lock(&mutex));
      break;
    case TIMEDLOCK:
      OK(pthread_mutex_timedlock(&mutex, &far));
      break;
    case RDLOCK:
      OK(pthread_rwlock_rdlock(&rwlock));
      break;
    case WRLOCK:
      OK(pthread_rwlock_wrlock(&rwlock));
      break;
    default:
      while (!released) {
        OK(pthread_cond_timedwait(&cond, &mutex, &far));
      }
  }
  CHECK(released);
  OK(way == RDLOCK || way == WRLOCK ? pthread_rwlock_unlock(&rwlock)
                                    : pthread_mutex_unlock(&mutex));
  return NULL;
}

int main(void) {
  begin();
  struct sigaction action = {.sa_handler = handler};
  OK(sigaction(SIGUSR1, &action, NULL));
  for (int way = 0; way < WAYS; way++) {
    started = handled = released = 0;
    warm(&mutex);
    warm_rwlock(&rwlock);
    OK(pthread_rwlock_wrlock(&rwlock));
    if (way != COND_WAIT) {
      OK(pthread_mutex_lock(&mutex));
    }
    pthread_t thread = spawn(waiter, (void*)(intptr_t)way);
    AWAIT(started);
    for (int sent = 1; sent <= 10; sent++) {
      sleep_ms(1);
      OK(pthread_kill(thread, SIGUSR1));
      AWAIT(handled == sent);
    }
    if (way == COND_WAIT) {
      OK(pthread_mutex_lock(&mutex));
    }
    released = 1;
    OK(pthread_cond_signal(&cond));
    OK(pthread_mutex_unlock(&mutex));
    OK(pthread_rwlock_unlock(&rwlock));
    join(thread);
  }
  return 0;
}
