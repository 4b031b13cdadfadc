/* On a lock that has only been read, thousands of times, every read hold counts once: nested, one
 * of hundreds, left behind by a thread that exited, or released by another thread. */
#include "rwlocks.h"

enum { DEPTH = 70000, MANY = 200 };

static void nested(void) {
  static pthread_rwlock_t lock;
  read_often(&lock);
  for (int i = 0; i < DEPTH; i++) {
    OK(i % 2 ? pthread_rwlock_rdlock(&lock) : pthread_rwlock_tryrdlock(&lock));
  }
  for (int i = 1; i < DEPTH; i++) {
    release_rwlock(&lock);
  }
  CHECK_EQ(try_writing_anywhere(&lock), EBUSY);
  release_rwlock(&lock);
  OK(try_writing_anywhere(&lock));
}

static void many_at_once(void) {
  static pthread_rwlock_t locks[MANY];
  for (int i = 0; i < MANY; i++) {
    read_and_keep(&locks[i]);
  }
  for (int i = 0; i < MANY; i++) {
    CHECK_EQ(try_writing_anywhere(&locks[i]), EBUSY);
    release_rwlock(&locks[i]);
    OK(try_writing_anywhere(&locks[i]));
  }
}

static void left_behind(void) {
  static pthread_rwlock_t lock, other;
  join(spawn(read_and_keep, &lock));
  for (int i = 0; i < 20; i++) {
    join(spawn(read_often, i % 2 ? &lock : &other));
  }
  CHECK_EQ(try_writing_anywhere(&lock), EBUSY);
  release_rwlock(&lock);
  OK(try_writing_anywhere(&lock));
}

static void released_by_another(pthread_rwlock_t* lock, int with_writer_waiting) {
  read_and_keep(lock);
  OK(pthread_rwlock_rdlock(lock));
  pthread_t writer =
      with_writer_waiting ? spawn_blocked(write_once, lock) : spawn(do_nothing, NULL);
  join(spawn(release_rwlock, lock));
  CHECK_EQ(try_writing_anywhere(lock), EBUSY);
  join(spawn(release_rwlock, lock));
  join(writer);
  OK(try_writing_anywhere(lock));
  read_and_keep(lock);
  CHECK_EQ(try_writing_anywhere(lock), EBUSY);
  release_rwlock(lock);
  OK(try_writing_anywhere(lock));
}

int main(void) {
  static pthread_rwlock_t handed[2];
  begin();
  nested();
  many_at_once();
  left_behind();
  released_by_another(&handed[0], 0);
  released_by_another(&handed[1], 1);
  return 0;
}
