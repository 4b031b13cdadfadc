/* A process-shared mutex, condition variable and read-write lock work between parent and child,
 * though the child maps them at another address. The shared mutex also works with a private
 * condition variable within one process. */
#include "workloads.h"

struct region {
  struct counter counter;
  pthread_cond_t cond;
  pthread_rwlock_t rwlock;
  int strokes;
};

static void play(struct region* r, int side) {
  bump_many(&r->counter);
  for (int i = 0; i < RALLY_TURNS; i++) {
    OK(pthread_mutex_lock(&r->counter.mutex));
    while (r->strokes % 2 != side) {
      OK(pthread_cond_wait(&r->cond, &r->counter.mutex));
    }
    r->strokes++;
    OK(pthread_cond_signal(&r->cond));
    OK(pthread_mutex_unlock(&r->counter.mutex));
  }
}

static struct region* map_region(int fd) {
  void* memory = mmap(NULL, sizeof(struct region), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

int main(void) {
  begin();
  int fd = memfd_create("locks", 0);
  OK(ftruncate(fd, sizeof(struct region)));
  struct region* r = map_region(fd);

  pthread_mutexattr_t mutex_attr;
  pthread_condattr_t cond_attr;
  pthread_rwlockattr_t rwlock_attr;
  OK(pthread_mutexattr_init(&mutex_attr));
  OK(pthread_mutexattr_setpshared(&mutex_attr, PTHREAD_PROCESS_SHARED));
  OK(pthread_mutex_init(&r->counter.mutex, &mutex_attr));
  OK(pthread_condattr_init(&cond_attr));
  OK(pthread_condattr_setpshared(&cond_attr, PTHREAD_PROCESS_SHARED));
  OK(pthread_cond_init(&r->cond, &cond_attr));
  OK(pthread_rwlockattr_init(&rwlock_attr));
  OK(pthread_rwlockattr_setpshared(&rwlock_attr, PTHREAD_PROCESS_SHARED));
  OK(pthread_rwlock_init(&r->rwlock, &rwlock_attr));
  warm(&r->counter.mutex);
  warm_rwlock(&r->rwlock);
  OK(pthread_rwlock_wrlock(&r->rwlock));

  pid_t child = fork_watched();
  if (child == 0) {
    struct region* alias = map_region(fd);
    OK(munmap(r, sizeof *r));
    CHECK_EQ(pthread_rwlock_tryrdlock(&alias->rwlock), EBUSY);
    play(alias, 1);
    OK(pthread_rwlock_rdlock(&alias->rwlock));
    OK(pthread_rwlock_unlock(&alias->rwlock));
    _exit(0);
  }
  play(r, 0);
  sleep_ms(10);
  OK(pthread_rwlock_unlock(&r->rwlock));
  OK(status_of(child));
  CHECK_EQ(r->counter.value, 2 * CONTEND_BUMPS);
  CHECK_EQ(r->strokes, 2 * RALLY_TURNS);

  static pthread_cond_t private_cond;
  take_turns(&r->counter.mutex, &private_cond);
  return 0;
}
