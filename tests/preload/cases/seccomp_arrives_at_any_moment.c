/* A filter for every thread arrives while others are deep in their lock calls. One that is stopped
 * just before a system call of the runtime's must not make that call afterwards. */
#include "blocking.h"
#include "filters.h"

enum { ROUNDS = 60 };

static struct counter counter;
static pthread_cond_t cond;
static atomic_int started, dawdles;

static void* play_for_ever(void* side) {
  static struct rally rally = {&counter.mutex, &cond, 0};
  for (started++;;) {
    play_side(&rally, side != NULL);
  }
  return NULL;
}

/* Makes no system call but to return, and leaves time for the filter to come. */
static void dawdle(int signo) {
  const struct timespec end = after_ms(CLOCK_MONOTONIC, 2);
  for (dawdles++; !has_passed(CLOCK_MONOTONIC, end);) {
  }
  (void)signo;
}

int main(void) {
  begin();
  handle(SIGUSR1, dawdle);
  for (int round = 0; round < ROUNDS; round++) {
    const pid_t child = fork_watched();
    if (child == 0) {
      const pthread_t player = spawn(play_for_ever, NULL);
      spawn(play_for_ever, &counter);
      AWAIT(started == 2);
      sleep_us(200 + round);
      OK(pthread_kill(player, SIGUSR1));
      AWAIT(dawdles);
      deny_optional_calls(SECCOMP_RET_KILL_PROCESS, EVERY_THREAD);
      sleep_ms(4);
      _exit(0);
    }
    OK(status_of(child));
  }
  return 0;
}
