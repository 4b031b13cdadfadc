/* A process-shared condition variable is used with an ordinary private mutex. Waiting must release
 * and retake that mutex properly, and a signal sent by another process must arrive. */
#include "workloads.h"

struct region {
  pthread_cond_t cond;
  atomic_int waiting, go;
};

static pthread_mutex_t mutex;
static struct region* r;

static void* waiter(void* arg) {
  warm(&mutex);
  OK(pthread_mutex_lock(&mutex));
  r->waiting = 1;
  while (!r->go) {
    OK(pthread_cond_wait(&r->cond, &mutex));
  }
  CHECK_EQ(trylock_elsewhere(&mutex), EBUSY);
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

int main(void) {
  begin();
  r = map_zeroed(sizeof *r, MAP_SHARED);
  pthread_condattr_t attr;
  OK(pthread_condattr_init(&attr));
  OK(pthread_condattr_setpshared(&attr, PTHREAD_PROCESS_SHARED));
  OK(pthread_cond_init(&r->cond, &attr));

  pthread_t thread = spawn(waiter, NULL);
  AWAIT(r->waiting);
  OK(pthread_mutex_lock(&mutex));
  r->go = 1;
  OK(pthread_mutex_unlock(&mutex));
  pid_t child = fork_watched();
  if (child == 0) {
    _exit(pthread_cond_signal(&r->cond));
  }
  OK(status_of(child));
  join(thread);

  take_turns(&mutex, &r->cond);
  OK(pthread_cond_destroy(&r->cond));
  OK(pthread_mutex_destroy(&mutex));
  return 0;
}
