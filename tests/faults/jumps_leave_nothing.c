/* A signal handler jumps out of a blocked call, on every kind of pthread lock. The call does not
 * get the lock, and leaves nothing in it or beside it. glibc promises as much only of a mutex. */
#include <setjmp.h>

#include "counters.h"
#include "rwlocks.h"

static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock;
static sigjmp_buf escape;

static void jump_out(int signo) { siglongjmp(escape, signo); }

static int lock_mutex(void) { return pthread_mutex_lock(&mutex); }
static int lock_to_read(void) { return pthread_rwlock_rdlock(&rwlock); }
static int lock_to_write(void) { return pthread_rwlock_wrlock(&rwlock); }

static void* deserter(void* lock) {
  if (sigsetjmp(escape, 1) == 0) {
    fail("a call returned %d on a held lock\n", ((int (*)(void))lock)());
  }
  return NULL;
}

static void desert(int (*lock)(void)) {
  const pthread_t thread = spawn_blocked(deserter, (void*)lock);
  OK(pthread_kill(thread, SIGUSR1));
  join(thread);
}

static void desert_rwlock(int kind) {
  pthread_rwlockattr_t attr;
  OK(pthread_rwlockattr_init(&attr));
  OK(pthread_rwlockattr_setkind_np(&attr, kind));
  OK(pthread_rwlock_init(&rwlock, &attr));

  OK(lock_to_write());
  desert(lock_to_read);
  const pthread_t writer = spawn_blocked(write_once, &rwlock);
  desert(lock_to_write);
  release_rwlock(&rwlock);
  join(writer);

  OK(lock_to_read());
  desert(lock_to_write);
  OK(pthread_rwlock_tryrdlock(&rwlock));
  release_rwlock(&rwlock);
  release_rwlock(&rwlock);
  OK(try_writing_anywhere(&rwlock));

  const uint64_t biases = count_of("biases");
  read_often(&rwlock);
  CHECK_EQ(count_of("biases"), biases + 1); /* No writer seems to be waiting. */
}

int main(void) {
  begin();
  handle(SIGUSR1, jump_out);
  OK(lock_mutex());
  for (int i = 0; i < 20; i++) {
    desert(lock_mutex);
  }
  OK(pthread_mutex_unlock(&mutex));
  CHECK(count_of("inflations") > 0);
  CHECK_EQ(count_of("deflations"), count_of("inflations"));

  desert_rwlock(PTHREAD_RWLOCK_PREFER_READER_NP);
  desert_rwlock(PTHREAD_RWLOCK_PREFER_WRITER_NP);
  desert_rwlock(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
  return 0;
}
