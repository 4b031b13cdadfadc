/* fork catches other threads anywhere in their lock calls. In the child each of their mutexes is
 * either free or held, and then can be unlocked; their other locks work once initialised again. */
#include "rwlocks.h"

enum { FORKS = 100, WORKERS = 3 };

static struct counter fought_over, own[WORKERS];
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;
static atomic_int stop;

static void* worker(void* counter) {
  for (int i = 0; !stop; i++) {
    bump(counter);
    OK(pthread_mutex_lock(&fought_over.mutex));
    if (i % 64 == 0) {
      const struct timespec soon = after_us(CLOCK_REALTIME, 50);
      int result = pthread_cond_timedwait(&cond, &fought_over.mutex, &soon);
      CHECK(result == 0 || result == ETIMEDOUT);
    } else if (i % 16 == 0) {
      OK(pthread_cond_signal(&cond));
    }
    OK(pthread_mutex_unlock(&fought_over.mutex));
    OK(i % 256 ? pthread_rwlock_rdlock(&rwlock) : pthread_rwlock_wrlock(&rwlock));
    OK(pthread_rwlock_unlock(&rwlock));
  }
  return NULL;
}

static void adopt(struct counter* c) {
  int result = pthread_mutex_trylock(&c->mutex);
  CHECK(result == 0 || result == EBUSY);
  c->occupied = 0;
  OK(pthread_mutex_unlock(&c->mutex));
  OK(try_and_release(&c->mutex));
}

static void carry_on_alone(void) {
  for (int i = 0; i < WORKERS; i++) {
    adopt(&own[i]);
  }
  adopt(&fought_over);
  OK(pthread_cond_init(&cond, NULL));
  OK(pthread_rwlock_init(&rwlock, NULL));
  read_often(&rwlock);
  OK(try_writing(&rwlock));
  take_turns(&fought_over.mutex, &cond);
}

int main(void) {
  begin();
  pthread_t threads[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    threads[i] = spawn(worker, &own[i]);
  }
  const struct timespec enough = after_ms(CLOCK_MONOTONIC, 1000);
  for (int i = 0; i < FORKS && (i < 10 / slowdown() || !has_passed(CLOCK_MONOTONIC, enough)); i++) {
    pid_t child = fork_watched();
    if (child == 0) {
      carry_on_alone();
      _exit(0);
    }
    OK(status_of(child));
  }
  stop = 1;
  for (int i = 0; i < WORKERS; i++) {
    join(threads[i]);
  }
  OK(pthread_mutex_destroy(&fought_over.mutex));
  return 0;
}
