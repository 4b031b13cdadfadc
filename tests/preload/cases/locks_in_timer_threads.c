/* glibc starts the threads of a SIGEV_THREAD timer itself, without going through the public
 * pthread_create. They must exclude a main thread that was alone until then, and wake it. */
#include "workloads.h"

enum { TICKS = 20 };

static struct counter c;
static pthread_cond_t cond;
static int ticks;

static void tick(union sigval value) {
  bump_many(value.sival_ptr);
  OK(pthread_mutex_lock(&c.mutex));
  ticks++;
  OK(pthread_cond_signal(&cond));
  OK(pthread_mutex_unlock(&c.mutex));
}

int main(void) {
  arm_watchdog();
  warm(&c.mutex);
  OK(pthread_mutex_lock(&c.mutex));
  timer_t timer;
  struct sigevent event = {
      .sigev_notify = SIGEV_THREAD, .sigev_notify_function = tick, .sigev_value.sival_ptr = &c};
  const struct itimerspec at_once = {.it_value.tv_nsec = 1};
  OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
  for (int i = 1; i <= TICKS; i++) {
    OK(timer_settime(timer, 0, &at_once, NULL));
    bump_locked(&c, 500);
    OK(pthread_mutex_unlock(&c.mutex));
    bump_many(&c);
    OK(pthread_mutex_lock(&c.mutex));
    while (ticks < i) {
      OK(pthread_cond_wait(&cond, &c.mutex));
    }
  }
  CHECK_EQ(c.value, TICKS * (2 * CONTEND_BUMPS + 1));
  return 0;
}
