/* Signals hit a thread as it contends for a mutex and waits on a condition variable, and the
 * handler blocks on a mutex of its own. One thread is then in two queues, and neither wake-up may
 * be taken for the other. */
#include "blocking.h"

enum { SIGNALS = 1000 };

static struct counter handlers_own;
static pthread_mutex_t mutex;
static pthread_cond_t cond;
static atomic_int entered, stop;

static void handler(int signo) {
  entered += signo == SIGUSR1;
  bump(&handlers_own);
}

static void* play(void* arg) {
  while (!stop) {
    take_turns(&mutex, &cond);
  }
  return arg;
}

int main(void) {
  begin();
  handle(SIGUSR1, handler);
  pthread_t thread = spawn(play, NULL);
  for (int sent = 1; sent <= SIGNALS; sent++) {
    OK(pthread_mutex_lock(&handlers_own.mutex));
    OK(pthread_kill(thread, SIGUSR1));
    AWAIT(entered == sent);
    sleep_us(sent % 100);
    OK(pthread_mutex_unlock(&handlers_own.mutex));
    AWAIT(handlers_own.value == sent);
    spin(sent % 50 * 100);
  }
  stop = 1;
  join(thread);
  OK(pthread_mutex_destroy(&mutex));
  OK(pthread_mutex_destroy(&handlers_own.mutex));
  return 0;
}
