/* A lock that has only been read, thousands of times, is abandoned while read-held and its bytes
 * become a new one, which must remember no reader. A copy of an idle one is independent of it. */
#include "rwlocks.h"

static void check_is_new(pthread_rwlock_t* lock, int read_first) {
  if (read_first) {
    read_often(lock);
  }
  OK(try_writing_anywhere(lock));
  OK(pthread_rwlock_wrlock(lock));
  release_rwlock(lock);
  read_and_keep(lock);
  CHECK_EQ(try_writing_anywhere(lock), EBUSY);
  release_rwlock(lock);
  OK(try_writing_anywhere(lock));
}

int main(void) {
  static pthread_rwlock_t locks[8], original, copy;
  begin();
  for (int i = 0; i < 8; i++) {
    if (i & 1) {
      read_and_keep(&locks[i]);
    } else {
      join(spawn(read_and_keep, &locks[i]));
    }
    if (i & 2) {
      OK(pthread_rwlock_init(&locks[i], NULL));
    } else {
      memset(&locks[i], 0, sizeof locks[i]);
    }
    check_is_new(&locks[i], i & 4);
  }

  read_often(&original);
  memcpy(&copy, &original, sizeof copy);
  OK(pthread_rwlock_rdlock(&original));
  check_is_new(&copy, 0);
  CHECK_EQ(try_writing_anywhere(&original), EBUSY);
  return 0;
}
