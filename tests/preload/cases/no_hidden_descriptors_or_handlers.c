/* However hard locks are used, they open no file descriptor and install no signal handler. */
#include "rwlocks.h"

static int open_descriptors(void) {
  int count = 0;
  for (int fd = 0; fd < 2048; fd++) {
    count += fcntl(fd, F_GETFD) != -1;
  }
  return count;
}

int main(void) {
  static struct counter c;
  static pthread_cond_t cond;
  static pthread_rwlock_t rwlock;
  const int at_start = open_descriptors();
  begin();
  take_over_busy_mutexes(16, NULL, NULL);
  contend(&c);
  take_turns(&c.mutex, &cond);
  read_often(&rwlock);
  OK(try_writing_anywhere(&rwlock));
  CHECK_EQ(open_descriptors(), at_start);
  for (int signo = 1; signo <= SIGRTMAX; signo++) {
    struct sigaction action;
    if (signo != SIGALRM && sigaction(signo, NULL, &action) == 0) {
      CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
  }
  return 0;
}
