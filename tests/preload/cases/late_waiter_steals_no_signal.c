/* A thread signals and at once waits on the same condition variable itself. The signal belongs to
 * the thread that was already waiting, which must wake in every round whatever happens to the
 * latecomer. */
#include "harness.h"

enum { ROUNDS = 200 };

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static atomic_int waiting, granted, served;

static void* early_waiter(void* arg) {
  warm(&mutex);
  for (int round = 1; round <= ROUNDS; round++) {
    OK(pthread_mutex_lock(&mutex));
    waiting = round;
    while (granted < round) {
      OK(pthread_cond_wait(&cond, &mutex));
    }
    served = round;
    OK(pthread_mutex_unlock(&mutex));
  }
  return arg;
}

int main(void) {
  begin();
  pthread_t thread = spawn(early_waiter, NULL);
  for (int round = 1; round <= ROUNDS; round++) {
    AWAIT(waiting == round);
    OK(pthread_mutex_lock(&mutex));
    granted = round;
    OK(pthread_cond_signal(&cond));
    struct timespec soon = after_ms(CLOCK_REALTIME, round % 2);
    int result = pthread_cond_timedwait(&cond, &mutex, &soon);
    CHECK(result == 0 || result == ETIMEDOUT);
    OK(pthread_mutex_unlock(&mutex));
    AWAIT(served == round);
  }
  join(thread);
  return 0;
}
