/* Locks that have only been read, thousands of times, are inherited as they were: free if idle, and
 * read-held whether or not the reader survived the fork. The child can release those holds. */
#include "rwlocks.h"

static pthread_rwlock_t idle, held_by_other, held_by_forker;
static sem_t finish;

static void* other(void* arg) {
  read_often(&idle);
  read_and_keep(&held_by_other);
  OK(sem_wait(&finish));
  release_rwlock(&held_by_other);
  return arg;
}

static void check_inheritance(void) {
  OK(try_writing_anywhere(&idle));
  CHECK_EQ(try_writing_anywhere(&held_by_other), EBUSY);
  CHECK_EQ(try_writing_anywhere(&held_by_forker), EBUSY);
  pthread_t writer = spawn_blocked(write_once, &held_by_forker);
  release_rwlock(&held_by_forker);
  join(writer);
}

int main(void) {
  begin();
  OK(sem_init(&finish, 0, 0));
  read_and_keep(&held_by_forker);
  pthread_t thread = spawn_blocked(other, NULL);
  pid_t child = fork_watched();
  check_inheritance();
  if (child == 0) {
    release_rwlock(&held_by_other);
    _exit(try_writing_anywhere(&held_by_other));
  }
  OK(status_of(child));
  OK(sem_post(&finish));
  join(thread);
  OK(try_writing_anywhere(&held_by_other));
  return 0;
}
