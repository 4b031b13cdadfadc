/* A handler tries a mutex at any point of its own thread's calls on it, as one that dumps state
 * does. Whatever it finds, a lock call that it interrupted must end with the mutex held. */
#include "blocking.h"

enum { SIGNALS = 10000, PAIRS = 300 };

static pthread_mutex_t mutex;
static volatile sig_atomic_t usable, taken;
static atomic_int stop;

static void on_signal(int signo) {
  if (usable && try_and_release(&mutex) == 0) {
    taken = 1;
  }
  (void)signo;
}

static void* keep_locking(void* arg) {
  while (!stop) {
    OK(pthread_mutex_init(&mutex, NULL));
    usable = 1;
    for (int i = 0; i < PAIRS; i++) {
      taken = 0;
      OK(pthread_mutex_lock(&mutex));
      CHECK(!taken || pthread_mutex_trylock(&mutex) == EBUSY);
      OK(pthread_mutex_unlock(&mutex));
    }
    usable = 0;
    OK(pthread_mutex_destroy(&mutex));
  }
  return arg;
}

int main(void) {
  begin();
  handle(SIGUSR1, on_signal);
  pthread_t thread = spawn(keep_locking, NULL);
  const struct timespec enough = after_ms(CLOCK_MONOTONIC, 1000);
  for (int i = 0; i < SIGNALS && !has_passed(CLOCK_MONOTONIC, enough); i++) {
    OK(pthread_kill(thread, SIGUSR1));
    sleep_us(1);
  }
  stop = 1;
  join(thread);
  return 0;
}
