/* With mutexes already in heavy use, the program installs a filter that makes membarrier and tgkill
 * fail with EPERM. Those mutexes, whether their user is busy or asleep, and new ones too, must
 * still change hands and exclude. */
#include "filters.h"

static struct counter sleepers;
static atomic_int ready;
static sem_t wake_up;

static void* sleeper(void* arg) {
  warm(&sleepers.mutex);
  ready = 1;
  OK(sem_wait(&wake_up));
  bump(&sleepers);
  return arg;
}

static void install_filter(void) {
  deny_optional_calls(SECCOMP_RET_ERRNO | EPERM, EVERY_THREAD);
  CHECK(syscall(SYS_membarrier, 0, 0, 0) == -1 && errno == EPERM);
  CHECK(syscall(SYS_tgkill, getpid(), gettid(), 0) == -1 && errno == EPERM);
}

int main(void) {
  begin();
  OK(sem_init(&wake_up, 0, 0));
  pthread_t thread = spawn(sleeper, NULL);
  AWAIT(ready);
  take_over_busy_mutexes(32, NULL, install_filter);
  bump(&sleepers);
  OK(sem_post(&wake_up));
  join(thread);
  CHECK_EQ(sleepers.value, 2);
  take_over_busy_mutexes(32, NULL, NULL);
  return 0;
}
