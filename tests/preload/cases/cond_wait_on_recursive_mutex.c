/* Waiting with a recursive mutex held once releases it as usual. Held twice, glibc gives up only
 * one level, unlike a Java monitor: others stay shut out during the wait, and the depth is two
 * again afterwards. */
#include "workloads.h"

static pthread_mutex_t once = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t twice = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static atomic_int probed, finished;

static void* prober(void* arg) {
  sleep_ms(20);
  CHECK_EQ(pthread_mutex_trylock(&twice), EBUSY);
  probed = 1;
  while (!finished) {
    OK(pthread_cond_signal(&cond));
    sleep_ms(1);
  }
  return arg;
}

int main(void) {
  begin();
  warm(&once);
  take_turns(&once, &cond);
  CHECK_EQ(pthread_mutex_unlock(&once), EPERM);

  warm(&twice);
  OK(pthread_mutex_lock(&twice));
  OK(pthread_mutex_lock(&twice));
  pthread_t thread = spawn(prober, NULL);
  while (!probed) {
    OK(pthread_cond_wait(&cond, &twice));
  }
  finished = 1;
  join(thread);
  OK(pthread_mutex_unlock(&twice));
  CHECK_EQ(trylock_elsewhere(&twice), EBUSY);
  OK(pthread_mutex_unlock(&twice));
  OK(trylock_elsewhere(&twice));
  return 0;
}
