/* Thousands of threads each exit with a lock held, which stays held until it is freed. They leave
 * no memory behind. */
#include "footprint.h"
#include "rwlocks.h"

struct locks {
  pthread_mutex_t mutex;
  pthread_rwlock_t read, written;
};

static void* use_and_keep(void* arg) {
  struct locks* locks = arg;
  OK(try_and_release(&locks->mutex));
  OK(pthread_mutex_lock(&locks->mutex));
  for (int i = 0; i < 300; i++) {
    OK(pthread_rwlock_rdlock(&locks->read));
    release_rwlock(&locks->read);
  }
  OK(pthread_rwlock_rdlock(&locks->read));
  OK(pthread_rwlock_wrlock(&locks->written));
  return NULL;
}

/* Later threads have come and gone by the time that a lock is looked at. */
static void abandon_locks(struct locks* locks, int count) {
  for (int i = 0; i < count; i++) {
    join(spawn(use_and_keep, &locks[i]));
  }
  for (int i = 0; i < count; i++) {
    CHECK_EQ(pthread_mutex_trylock(&locks[i].mutex), EBUSY);
    CHECK_EQ(pthread_rwlock_tryrdlock(&locks[i].written), EBUSY);
    CHECK_EQ(pthread_rwlock_trywrlock(&locks[i].read), EBUSY);
    if (i % 2 == 0) {
      release_rwlock(&locks[i].read);
      OK(try_writing(&locks[i].read));
    }
  }
}

int main(void) {
  enum { AT_FIRST = 200, THEN = 3000 };
  static struct locks locks[AT_FIRST + THEN];
  begin();
  explicit_bzero(locks, sizeof locks); /* Touches its pages. */
  abandon_locks(locks, AT_FIRST);
  const long before = anonymous_kib();
  abandon_locks(locks + AT_FIRST, THEN);
  CHECK(anonymous_kib() - before < 512);
  return 0;
}
