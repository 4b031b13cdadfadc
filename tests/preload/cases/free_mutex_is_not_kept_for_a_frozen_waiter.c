/* A waiter has been woken in vain and is then frozen. Once the mutex is free, a try takes it, and
 * so does a call whose deadline is nearer than the waiter's return. */
#include "blocking.h"

static void do_not_freeze(int signo) { (void)signo; }

int main(void) {
  static struct counter counter;
  begin();
  const struct sigaction interrupting = {.sa_handler = do_not_freeze};
  OK(sigaction(SIGUSR2, &interrupting, NULL));
  for (int timed = 0; timed < 2; timed++) {
    OK(pthread_mutex_lock(&counter.mutex));
    const pthread_t waiter = spawn_blocked(bump_once, &counter);
    OK(pthread_kill(waiter, SIGUSR2));
    sleep_ms(5);
    freeze(waiter);
    OK(pthread_mutex_unlock(&counter.mutex));
    const struct timespec soon = after_ms(CLOCK_REALTIME, 1);
    OK(timed ? pthread_mutex_timedlock(&counter.mutex, &soon)
             : pthread_mutex_trylock(&counter.mutex));
    OK(pthread_mutex_unlock(&counter.mutex));
    bump(&counter);
    thaw();
    join(waiter);
  }
  CHECK_EQ(counter.value, 4);
  return 0;
}
