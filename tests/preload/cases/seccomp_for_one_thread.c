/* One thread confines itself, and then takes over locks that an unconfined thread has to itself. */
#include "filters.h"
#include "rwlocks.h"

static void confine_this_thread(void) {
  deny_optional_calls(SECCOMP_RET_KILL_PROCESS, THIS_THREAD);
}

int main(void) {
  static pthread_rwlock_t rwlock;
  static struct counter counter;
  static pthread_cond_t cond;
  begin();
  join(spawn(read_often, &rwlock));
  take_over_busy_mutexes(32, NULL, confine_this_thread);
  write_once(&rwlock);
  contend(&counter);
  take_turns(&counter.mutex, &cond);
  return 0;
}
