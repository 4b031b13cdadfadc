/* A thread is cancelled inside each kind of condition wait, or just before it. Its cleanup handler
 * must run with the mutex held again, so not before the canceller lets go of it, and both objects
 * must be left fit to destroy. */
#include "workloads.h"

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static atomic_int waiting, cleaned;
static int way;

static void cleanup(void* arg) {
  CHECK_EQ(pthread_mutex_trylock(&mutex), EBUSY);
  cleaned = 1;
  OK(pthread_mutex_unlock(&mutex));
  (void)arg;
}

static void wait_for_ever(void) {
  const struct timespec far = after_ms(CLOCK_REALTIME, 60000);
  for (;;) {
    OK(way == 1   ? pthread_cond_timedwait(&cond, &mutex, &far)
       : way == 2 ? pthread_cond_clockwait(&cond, &mutex, CLOCK_REALTIME, &far)
                  : pthread_cond_wait(&cond, &mutex));
  }
}

static void* waiter(void* arg) {
  warm(&mutex);
  OK(pthread_mutex_lock(&mutex));
  pthread_cleanup_push(cleanup, NULL);
  if (way == 3) {
    OK(pthread_cancel(pthread_self()));
  }
  waiting = 1;
  wait_for_ever();
  pthread_cleanup_pop(0);
  return arg;
}

int main(void) {
  begin();
  for (int round = 0; round < 8; round++) {
    way = round % 4;
    waiting = cleaned = 0;
    init_with_type(&mutex, round < 4 ? PTHREAD_MUTEX_DEFAULT : PTHREAD_MUTEX_ERRORCHECK);
    OK(pthread_cond_init(&cond, NULL));
    pthread_t thread = spawn(waiter, NULL);
    AWAIT(waiting);
    if (way != 3) {
      OK(pthread_mutex_lock(&mutex));
      sleep_ms(2);
      OK(pthread_cancel(thread));
      sleep_ms(10);
      CHECK(!cleaned);
      OK(pthread_mutex_unlock(&mutex));
    }
    CHECK(join(thread) == PTHREAD_CANCELED);
    CHECK(cleaned);
    take_turns(&mutex, &cond);
    OK(pthread_cond_destroy(&cond));
    OK(pthread_mutex_destroy(&mutex));
  }
  return 0;
}
