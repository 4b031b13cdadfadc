/* A handler, as for SIGTERM, locks the mutex and signals the very condition variable on which its
 * own thread is blocked. The wait must then end, with the mutex held. */
#include "blocking.h"

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static volatile sig_atomic_t stopping;

static void request_stop(int signo) {
  OK(pthread_mutex_lock(&mutex));
  stopping = 1;
  OK(signo == SIGUSR1 ? pthread_cond_signal(&cond) : pthread_cond_broadcast(&cond));
  OK(pthread_mutex_unlock(&mutex));
}

static void* serve(void* arg) {
  warm(&mutex);
  OK(pthread_mutex_lock(&mutex));
  while (!stopping) {
    OK(pthread_cond_wait(&cond, &mutex));
  }
  CHECK_EQ(trylock_elsewhere(&mutex), EBUSY);
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

int main(void) {
  begin();
  handle(SIGUSR1, request_stop);
  handle(SIGUSR2, request_stop);
  for (int round = 0; round < 4; round++) {
    stopping = 0;
    init_with_type(&mutex, round / 2 ? PTHREAD_MUTEX_ERRORCHECK : PTHREAD_MUTEX_DEFAULT);
    OK(pthread_cond_init(&cond, NULL));
    pthread_t thread = spawn_blocked(serve, NULL);
    OK(pthread_kill(thread, round % 2 ? SIGUSR1 : SIGUSR2));
    join(thread);
    OK(pthread_cond_destroy(&cond));
    OK(pthread_mutex_destroy(&mutex));
  }
  return 0;
}
