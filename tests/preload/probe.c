/* Makes most of the counters move, for the tests that look at a preloaded program from outside.
 *
 *   probe                    just that
 *   probe close-stderr       closes stderr in an exit handler, as the GNU core utilities do
 *   probe take-descriptors   points every descriptor above stderr at stdout */
#include <sys/resource.h>

#include "blocking.h"

static void close_stderr(void) { OK(fclose(stderr)); }

static void take_descriptors(void) {
  struct rlimit limit;
  OK(getrlimit(RLIMIT_NOFILE, &limit));
  for (int fd = STDERR_FILENO + 1; fd < 4096 && (rlim_t)fd < limit.rlim_cur; fd++) {
    CHECK_EQ(dup2(STDOUT_FILENO, fd), fd);
  }
}

static void use_a_robust_mutex(void) {
  pthread_mutex_t mutex;
  pthread_mutexattr_t attr;
  OK(pthread_mutexattr_init(&attr));
  OK(pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST));
  OK(pthread_mutex_init(&mutex, &attr));
  OK(try_and_release(&mutex));
}

int main(int argc, char** argv) {
  static struct counter c;
  static pthread_cond_t cond;
  const char* mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "close-stderr") == 0) {
    OK(atexit(close_stderr));
  } else if (strcmp(mode, "take-descriptors") == 0) {
    take_descriptors();
  }
  begin();
  warm(&c.mutex);
  OK(pthread_mutex_lock(&c.mutex));
  pthread_t rival = spawn_blocked(bump_once, &c);
  OK(pthread_mutex_unlock(&c.mutex));
  join(rival);
  contend(&c);
  take_turns(&c.mutex, &cond);
  use_a_robust_mutex();
  printf("%d\n", getpid());
  return 0;
}
