/* A writer that a signal handler has stopped is out of the kernel's queue, and goes back to sleep
 * if the lock looks as it did. It must miss nothing that happens meanwhile, and hold nobody up. */
#include <sys/mman.h>

#include "rwlocks.h"

static pthread_rwlock_t* lock; /* Alone in its page. */
static atomic_int is_reading, may_leave, has_left;

static void* read_until_told(void* arg) {
  read_and_keep(lock);
  is_reading = 1;
  AWAIT(may_leave);
  release_rwlock(lock);
  has_left = 1;
  return arg;
}

static void let_the_other_reader_leave(int signo) {
  OK(mprotect(lock, sizeof *lock, PROT_READ | PROT_WRITE));
  may_leave = 1;
  AWAIT(has_left);
  (void)signo;
}

/* One leaves between the other's look at the lock and its first write. */
static void last_readers_leave_together(void) {
  pthread_t reader = spawn(read_until_told, NULL);
  AWAIT(is_reading);
  pthread_t writer = spawn_blocked(write_once, lock);
  OK(pthread_rwlock_rdlock(lock));
  freeze(writer);
  handle(SIGSEGV, let_the_other_reader_leave);
  OK(mprotect(lock, sizeof *lock, PROT_READ));
  release_rwlock(lock);
  thaw();
  join(reader);
  join(writer);
}

static void* write_in_vain(void* arg) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, 20);
  CHECK_EQ(pthread_rwlock_timedwrlock(lock, &soon), ETIMEDOUT);
  return arg;
}

static void another_writer_gives_up(void) {
  OK(pthread_rwlock_wrlock(lock));
  pthread_t writer = spawn_blocked(write_once, lock);
  freeze(writer);
  release_rwlock(lock);
  OK(pthread_rwlock_rdlock(lock));
  join(spawn(write_in_vain, NULL));
  release_rwlock(lock);
  OK(pthread_rwlock_tryrdlock(lock));
  release_rwlock(lock);
  thaw();
  join(writer);
}

int main(void) {
  begin();
  lock = mmap(NULL, sizeof *lock, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(lock != MAP_FAILED);
  last_readers_leave_together();
  another_writer_gives_up();
  return 0;
}
