/* _Fork runs no fork handlers. Its child must still not pass a mutex, or a signal, to waiters that
 * only the parent has, and can take a mutex whose usual user is gone. */
#include "blocking.h"

static struct counter held, idle;
static pthread_cond_t cond;
static int go;

static void* wait_for_go(void* arg) {
  warm(&idle.mutex);
  OK(pthread_mutex_lock(&idle.mutex));
  while (!go) {
    OK(pthread_cond_wait(&cond, &idle.mutex));
  }
  OK(pthread_mutex_unlock(&idle.mutex));
  return arg;
}

static void let_everyone_go(void) {
  OK(pthread_mutex_unlock(&held.mutex));
  OK(pthread_mutex_lock(&idle.mutex));
  go = 1;
  OK(pthread_cond_broadcast(&cond));
  OK(pthread_mutex_unlock(&idle.mutex));
}

int main(void) {
  begin();
  warm(&held.mutex);
  OK(pthread_mutex_lock(&held.mutex));
  pthread_t blocked = spawn_blocked(bump_once, &held), waiting = spawn_blocked(wait_for_go, NULL);
  pid_t child = _Fork();
  CHECK(child >= 0);
  if (child == 0) {
    arm_watchdog();
    let_everyone_go();
    OK(try_and_release(&held.mutex));
    OK(try_and_release(&idle.mutex));
    contend(&held);
    contend(&idle);
    take_over_busy_mutexes(8, NULL, NULL);
    _exit(0);
  }
  OK(status_of(child));
  let_everyone_go();
  join(blocked);
  join(waiting);
  CHECK_EQ(held.value, 1);
  return 0;
}
