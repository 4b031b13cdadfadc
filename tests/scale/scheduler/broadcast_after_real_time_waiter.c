/* A broadcast to thousands costs no more because a real-time thread once waited there. */
#include "crowd.h"

enum { WAITERS = 4000, ROUNDS = 3 };

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static atomic_int waiting, generation;

static void* wait_for_each_round(void* arg) {
  OK(pthread_mutex_lock(&mutex));
  for (;;) {
    waiting++;
    for (const int seen = generation; seen == generation;) {
      OK(pthread_cond_wait(&cond, &mutex));
    }
  }
  return arg;
}

static void* wait_in_real_time(void* arg) {
  set_policy(SCHED_FIFO, 1);
  const struct timespec soon = after_ms(CLOCK_REALTIME, 20);
  OK(pthread_mutex_lock(&mutex));
  while (pthread_cond_timedwait(&cond, &mutex, &soon) == 0) {
  }
  OK(pthread_mutex_unlock(&mutex));
  return arg;
}

static double least_ms_for_a_broadcast(void) {
  double least = 1e9;
  for (int round = 0; round < ROUNDS; round++) {
    AWAIT(waiting == WAITERS);
    OK(pthread_mutex_lock(&mutex));
    waiting = 0;
    generation++;
    const double start = cpu_ms();
    OK(pthread_cond_broadcast(&cond));
    const double ms = cpu_ms() - start;
    OK(pthread_mutex_unlock(&mutex));
    least = ms < least ? ms : least;
  }
  return least;
}

int main(void) {
  static pthread_t threads[WAITERS];
  begin();
  spawn_crowd(threads, WAITERS, wait_for_each_round);
  const double before = least_ms_for_a_broadcast();
  join(spawn(wait_in_real_time, NULL));
  const double after = least_ms_for_a_broadcast();
  CONCLUDE(after < 2.5 * before + 5, "%.0f ms of CPU before, and %.0f after\n", before, after);
}
