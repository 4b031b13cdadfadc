/* When the holder of a robust mutex dies, as a thread or a process, the next lock or returning wait
 * on a private condition variable gets EOWNERDEAD. It is usable after pthread_mutex_consistent, and
 * ENOTRECOVERABLE without it. */
#include "workloads.h"

static pthread_cond_t cond;
static int announced;

static void init_robust(pthread_mutex_t* mutex, int sharing) {
  pthread_mutexattr_t attr;
  OK(pthread_mutexattr_init(&attr));
  OK(pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST));
  OK(pthread_mutexattr_setpshared(&attr, sharing));
  OK(pthread_mutex_init(mutex, &attr));
}

static void* die_holding(void* mutex) {
  warm(mutex);
  OK(pthread_mutex_lock(mutex));
  announced = 1;
  OK(pthread_cond_signal(&cond));
  return NULL;
}

int main(void) {
  begin();
  pthread_mutex_t local;
  init_robust(&local, PTHREAD_PROCESS_PRIVATE);
  join(spawn(die_holding, &local));
  CHECK_EQ(pthread_mutex_lock(&local), EOWNERDEAD);
  OK(pthread_mutex_consistent(&local));

  announced = 0;
  pthread_t thread = spawn(die_holding, &local);
  int result = 0;
  while (result == 0 && !announced) {
    result = pthread_cond_wait(&cond, &local);
  }
  CHECK_EQ(result, EOWNERDEAD);
  join(thread);
  OK(pthread_mutex_consistent(&local));
  OK(pthread_mutex_unlock(&local));
  take_turns(&local, &cond);

  pthread_mutex_t* shared = map_zeroed(sizeof *shared, MAP_SHARED);
  init_robust(shared, PTHREAD_PROCESS_SHARED);
  pid_t child = fork_watched();
  if (child == 0) {
    die_holding(shared);
    _exit(0);
  }
  OK(status_of(child));
  CHECK_EQ(pthread_mutex_trylock(shared), EOWNERDEAD);
  OK(pthread_mutex_unlock(shared));
  CHECK_EQ(pthread_mutex_lock(shared), ENOTRECOVERABLE);
  return 0;
}
