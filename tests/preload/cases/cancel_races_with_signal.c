/* One of two waiters is cancelled just as a single signal is sent. Either it takes the token before
 * it dies, or the other one must be woken. A wait leaves the thread's cancellation settings alone,
 * and is not cut short while cancellation is disabled. */
#include "blocking.h"

enum { ROUNDS = 600 };

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond;
static atomic_int waiting, tokens;

static void unlock(void* held) { OK(pthread_mutex_unlock(held)); }

static void take_token(void) {
  OK(pthread_mutex_lock(&mutex));
  pthread_cleanup_push(unlock, &mutex);
  waiting++;
  while (tokens == 0) {
    OK(pthread_cond_wait(&cond, &mutex));
  }
  tokens--;
  pthread_cleanup_pop(1);
}

static void* consumer(void* state) {
  int old;
  OK(pthread_setcancelstate((int)(intptr_t)state, NULL));
  take_token();
  OK(pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &old));
  CHECK_EQ(old, PTHREAD_CANCEL_DEFERRED);
  OK(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old));
  CHECK_EQ(old, state);
  return NULL;
}

static void give_token(void) {
  OK(pthread_mutex_lock(&mutex));
  tokens++;
  OK(pthread_cond_signal(&cond));
  OK(pthread_mutex_unlock(&mutex));
}

static void cancel(pthread_t thread) {
  const int result = pthread_cancel(thread);
  CHECK(result == 0 || result == ESRCH); /* Before glibc 2.34, if the thread has ended. */
}

static void race(int round) {
  pthread_t threads[2];
  waiting = 0;
  for (int i = 0; i < 2; i++) {
    threads[i] = spawn(consumer, (void*)PTHREAD_CANCEL_ENABLE);
    AWAIT(waiting == i + 1);
  }
  const int victim = round % 2, cancel_first = round & 2;
  if (!cancel_first) {
    give_token();
  }
  cancel(threads[victim]);
  if (cancel_first) {
    spin(round % 64 * 100);
    give_token();
  }
  join(threads[victim]);
  AWAIT(tokens == 0);
  cancel(threads[!victim]);
  join(threads[!victim]);
}

int main(void) {
  begin();
  for (int round = 0; round < ROUNDS / slowdown(); round++) {
    race(round);
  }
  pthread_t immune = spawn_blocked(consumer, (void*)PTHREAD_CANCEL_DISABLE);
  OK(pthread_cancel(immune));
  sleep_ms(5);
  give_token();
  CHECK(join(immune) == NULL);
  OK(pthread_cond_destroy(&cond));
  OK(pthread_mutex_destroy(&mutex));
  return 0;
}
