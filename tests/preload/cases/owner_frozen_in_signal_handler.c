/* As in a stop-the-world collector, a thread is frozen by a signal at any point of its lock/unlock
 * loop. Meanwhile its idle mutexes must be available, and trylock on the one in use must answer at
 * once and truthfully. */
#include "workloads.h"

enum { ROUNDS = 150 };

static struct counter busy[ROUNDS + 1], idle[ROUNDS + 1];
static atomic_int looping, frozen, thawed;

static void freeze(int signo) {
  int saved = errno, round = ++frozen;
  AWAIT(thawed == round);
  errno = saved;
  (void)signo;
}

static void* owner(void* arg) {
  for (int round = 1; round <= ROUNDS; round++) {
    warm(&idle[round].mutex);
    warm(&busy[round].mutex);
    looping = round;
    while (thawed < round) {
      bump(&busy[round]);
    }
  }
  return arg;
}

int main(void) {
  begin();
  struct sigaction action = {.sa_handler = freeze};
  sigfillset(&action.sa_mask);
  OK(sigaction(SIGUSR1, &action, NULL));
  pthread_t thread = spawn(owner, NULL);
  for (int round = 1; round <= ROUNDS; round++) {
    AWAIT(looping == round);
    OK(pthread_kill(thread, SIGUSR1));
    AWAIT(frozen == round);
    bump(&idle[round]);
    int result = pthread_mutex_trylock(&busy[round].mutex);
    if (result == 0) {
      /* Keep it across the thaw: a half-done lock call must now block. */
      thawed = round;
      bump_locked(&busy[round], 200);
      OK(pthread_mutex_unlock(&busy[round].mutex));
    } else {
      CHECK_EQ(result, EBUSY);
      thawed = round;
    }
  }
  join(thread);
  return 0;
}
