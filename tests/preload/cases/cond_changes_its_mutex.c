/* One condition variable serves several mutexes, in turn and even at once, and is signalled by a
 * thread that holds none of them or the wrong one. Each waiter comes back with its own mutex. */
#include "blocking.h"

enum { MUTEXES = 3 };

static pthread_mutex_t mutexes[MUTEXES];
static pthread_cond_t cond;
static atomic_int go;

static void* waiter(void* mutex) {
  OK(pthread_mutex_lock(mutex));
  while (!go) {
    OK(pthread_cond_wait(&cond, mutex));
  }
  OK(pthread_mutex_unlock(mutex));
  return NULL;
}

int main(void) {
  begin();
  for (int i = 0; i < MUTEXES; i++) {
    init_with_type(&mutexes[i], PTHREAD_MUTEX_ERRORCHECK);
    take_turns(&mutexes[i], &cond);
  }
  for (int held = 0; held < MUTEXES; held++) {
    pthread_t threads[MUTEXES];
    go = 0;
    for (int i = 0; i < MUTEXES; i++) {
      threads[i] = spawn_blocked(waiter, &mutexes[i]);
    }
    OK(pthread_mutex_lock(&mutexes[held]));
    go = 1;
    OK(pthread_cond_broadcast(&cond));
    for (int i = 1; i < MUTEXES; i++) {
      join(threads[(held + i) % MUTEXES]);
    }
    OK(pthread_mutex_unlock(&mutexes[held]));
    join(threads[held]);
  }
  for (int i = 0; i < MUTEXES; i++) {
    OK(pthread_mutex_destroy(&mutexes[i]));
  }
  return 0;
}
