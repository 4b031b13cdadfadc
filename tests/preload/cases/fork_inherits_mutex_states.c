/* With no fork handlers, the child sees each mutex as it was: free if idle, even when its usual
 * user did not survive the fork, and busy if held. The child can unlock a held default mutex, and
 * its new threads can contend for all of them. */
#include "workloads.h"

static struct counter idle, held_by_other, held_by_forker;
static atomic_int ready;
static sem_t finish;

static void* other(void* arg) {
  warm(&idle.mutex);
  warm(&held_by_other.mutex);
  OK(pthread_mutex_lock(&held_by_other.mutex));
  ready = 1;
  while (sem_wait(&finish) != 0) {
  }
  OK(pthread_mutex_unlock(&held_by_other.mutex));
  return arg;
}

int main(void) {
  begin();
  OK(sem_init(&finish, 0, 0));
  warm(&held_by_forker.mutex);
  OK(pthread_mutex_lock(&held_by_forker.mutex));
  pthread_t holder = spawn(other, NULL), blocked = spawn(bump_many, &held_by_forker);
  AWAIT(ready);
  sleep_ms(10);

  pid_t child = fork_watched();
  if (child == 0) {
    OK(try_and_release(&idle.mutex));
    CHECK_EQ(trylock_elsewhere(&held_by_other.mutex), EBUSY);
    CHECK_EQ(trylock_elsewhere(&held_by_forker.mutex), EBUSY);
    OK(pthread_mutex_unlock(&held_by_forker.mutex));
    OK(pthread_mutex_unlock(&held_by_other.mutex));
    contend(&idle);
    contend(&held_by_forker);
    contend(&held_by_other);
    take_over_busy_mutexes(16, NULL, NULL);
    _exit(0);
  }
  OK(status_of(child));

  CHECK_EQ(held_by_forker.value, 0);
  CHECK_EQ(pthread_mutex_trylock(&held_by_other.mutex), EBUSY);
  OK(pthread_mutex_unlock(&held_by_forker.mutex));
  OK(sem_post(&finish));
  join(holder);
  join(blocked);
  CHECK_EQ(held_by_forker.value, CONTEND_BUMPS);
  return 0;
}
