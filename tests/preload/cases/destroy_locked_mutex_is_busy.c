/* Destroying a mutex that is held, or that a condition wait will need back, returns EBUSY to any
 * thread and leaves it working. Once it is idle, any thread can destroy it, and it can be
 * initialised again. */
#include "harness.h"

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static atomic_int waiting, go;

static void* destroy(void* m) { return (void*)(intptr_t)pthread_mutex_destroy(m); }

static void* waiter(void* arg) {
  OK(pthread_mutex_lock(&mutex));
  waiting = 1;
  while (!go) {
    OK(pthread_cond_wait(&cond, &mutex));
  }
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

int main(void) {
  begin();
  const int types[] = {PTHREAD_MUTEX_DEFAULT, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK};
  for (int i = 0; i < 3; i++) {
    init_with_type(&mutex, types[i]);
    warm(&mutex);
    OK(pthread_mutex_lock(&mutex));
    CHECK_EQ(pthread_mutex_destroy(&mutex), EBUSY);
    CHECK_EQ(join(spawn(destroy, &mutex)), EBUSY);
    CHECK_EQ(trylock_elsewhere(&mutex), EBUSY);
    OK(pthread_mutex_unlock(&mutex));
    OK(pthread_mutex_destroy(&mutex));

    init_with_type(&mutex, types[i]);
    warm(&mutex);
    OK(join(spawn(destroy, &mutex)));
  }

  OK(pthread_mutex_init(&mutex, NULL));
  pthread_t thread = spawn(waiter, NULL);
  AWAIT(waiting);
  warm(&mutex);
  CHECK_EQ(pthread_mutex_destroy(&mutex), EBUSY);
  OK(pthread_mutex_lock(&mutex));
  go = 1;
  OK(pthread_cond_signal(&cond));
  OK(pthread_mutex_unlock(&mutex));
  join(thread);
  OK(pthread_mutex_destroy(&mutex));
  return 0;
}
