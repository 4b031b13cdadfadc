/* Thread-specific data destructors lock mutexes in every destructor round, or for the first time in
 * the last round, and release one taken by the thread body. All must work, and be free once the
 * thread and its stack are gone. */
#include "workloads.h"

enum { THREADS = 12, STACK_SIZE = 256 * 1024, LAST_ROUND = PTHREAD_DESTRUCTOR_ITERATIONS };

struct life {
  struct counter own;
  pthread_mutex_t carried;
  int locks_early, round;
};

static struct life lives[THREADS];
static struct counter common;
static pthread_key_t key;

static void destructor(void* arg) {
  struct life* life = arg;
  if (++life->round < LAST_ROUND) {
    OK(pthread_setspecific(key, life));
  }
  if (life->locks_early || life->round == LAST_ROUND) {
    warm(&life->own.mutex);
    bump(&life->own);
    bump_slowly(&common, 200);
  }
  if (life->locks_early && life->round == LAST_ROUND) {
    OK(pthread_mutex_unlock(&life->carried));
  }
}

static void* body(void* arg) {
  struct life* life = arg;
  OK(pthread_setspecific(key, life));
  if (life->locks_early) {
    warm(&life->carried);
    OK(pthread_mutex_lock(&life->carried));
  }
  return NULL;
}

int main(void) {
  begin();
  warm(&common.mutex);
  OK(pthread_key_create(&key, destructor));
  char* stacks = map_zeroed(THREADS * STACK_SIZE, MAP_PRIVATE);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    pthread_attr_t attr;
    lives[i].locks_early = i % 2;
    init_with_type(&lives[i].carried, PTHREAD_MUTEX_ERRORCHECK);
    OK(pthread_attr_init(&attr));
    OK(pthread_attr_setstack(&attr, stacks + i * STACK_SIZE, STACK_SIZE));
    OK(pthread_create(&threads[i], &attr, body, &lives[i]));
  }
  for (int i = 0; i < THREADS; i++) {
    join(threads[i]);
  }
  OK(mprotect(stacks, THREADS * STACK_SIZE, PROT_NONE));

  CHECK_EQ(common.value, THREADS / 2 * (LAST_ROUND + 1));
  for (int i = 0; i < THREADS; i++) {
    CHECK_EQ(lives[i].own.value, i % 2 ? LAST_ROUND : 1);
    OK(try_and_release(&lives[i].own.mutex));
    OK(try_and_release(&lives[i].carried));
  }
  contend(&common);
  return 0;
}
