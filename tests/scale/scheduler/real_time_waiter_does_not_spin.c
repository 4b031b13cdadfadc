/* A real-time thread that has taken the owner's CPU gives it back about as soon as on glibc. */
#include <semaphore.h>

#include "crowd.h"

enum { WAITS = 400, KINDS = 2 };

/* Each is new, so that it has no history of failed spins. The second kind stays glibc's. */
static pthread_mutex_t mutexes[WAITS][KINDS];
static pthread_mutex_t elsewhere;
static sem_t ready, go;
static double spent_ms[KINDS];

static void* preempt(void* arg) {
  set_policy(SCHED_FIFO, 1);
  OK(sem_post(&ready));
  for (int i = 0; i < WAITS * KINDS; i++) {
    OK(sem_wait(&go));
    const double before = cpu_ms();
    OK(pthread_mutex_lock(&mutexes[i / KINDS][i % KINDS]));
    spent_ms[i % KINDS] += cpu_ms() - before;
    OK(pthread_mutex_unlock(&mutexes[i / KINDS][i % KINDS]));
  }
  return arg;
}

/* Nobody would spin if all the waits were on one CPU. */
static void* contend_elsewhere(void* arg) {
  for (pin(1);;) {
    OK(pthread_mutex_lock(&elsewhere));
    sleep_us(1000);
    OK(pthread_mutex_unlock(&elsewhere));
  }
  return arg;
}

int main(void) {
  pthread_mutexattr_t shared;
  pthread_t others[2], waiter;
  begin();
  pin(0);
  OK(pthread_mutexattr_init(&shared));
  OK(pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED));
  OK(sem_init(&ready, 0, 0));
  OK(sem_init(&go, 0, 0));
  spawn_crowd(others, 2, contend_elsewhere);
  OK(pthread_create(&waiter, NULL, preempt, NULL));
  OK(sem_wait(&ready));
  for (int i = 0; i < WAITS * KINDS; i++) {
    pthread_mutex_t* mutex = &mutexes[i / KINDS][i % KINDS];
    OK(pthread_mutex_init(mutex, i % KINDS == 0 ? NULL : &shared));
    OK(pthread_mutex_lock(mutex));
    OK(sem_post(&go));
    OK(pthread_mutex_unlock(mutex));
    sleep_us(100);
  }
  OK(pthread_join(waiter, NULL));
  const double ours = spent_ms[0] * 1000 / WAITS, glibcs = spent_ms[1] * 1000 / WAITS;
  CONCLUDE(ours < glibcs + 20, "a wait takes %.1f us of CPU time, and %.1f on glibc\n", ours,
           glibcs);
}
