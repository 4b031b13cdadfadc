/* A read-write lock is moved while a biased reader holds it, and a writer gets in beside that
 * reader. The program must stop with the cause. One that is moved while idle must carry on. */
#include <stdbool.h>

#include "rwlocks.h"

static pthread_rwlock_t from, to;

static void move(bool while_read) {
  OK(pthread_rwlock_init(&from, NULL));
  read_and_keep(&from);
  if (!while_read) {
    release_rwlock(&from);
  }
  memcpy((void*)&to, (void*)&from, sizeof to);
  write_once(&to);
  if (while_read) {
    release_rwlock(&to);
  }
}

int main(void) {
  begin();
  move(false);
  int ends[2];
  char said[200] = "";
  OK(pipe(ends));
  const pid_t child = fork_watched();
  if (child == 0) {
    CHECK(dup2(ends[1], STDERR_FILENO) >= 0);
    move(true);
    _exit(0);
  }
  const int status = status_of(child);
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  CHECK(read(ends[0], said, sizeof said - 1) > 0 && strstr(said, "moved while it was read"));
  return 0;
}
