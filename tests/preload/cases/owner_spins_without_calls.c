/* A thread uses mutexes heavily, keeps one, then computes in a loop that makes no call at all.
 * Another thread must get the idle ones without its help, and the held one only after it has been
 * released. */
#include "workloads.h"

enum { COUNT = 32 };

static struct counter idle[COUNT], kept;
static atomic_int spinning, stop;

static void* owner(void* arg) {
  for (int i = 0; i < COUNT; i++) {
    warm(&idle[i].mutex);
  }
  warm(&kept.mutex);
  OK(pthread_mutex_lock(&kept.mutex));
  spinning = 1;
  while (!stop) {
  }
  CHECK_EQ(kept.value, 0);
  OK(pthread_mutex_unlock(&kept.mutex));
  for (int i = 0; i < COUNT; i++) {
    bump(&idle[i]);
  }
  return arg;
}

int main(void) {
  begin();
  pthread_t thread = spawn(owner, NULL);
  AWAIT(spinning);
  pthread_t blocked = spawn(bump_many, &kept);
  for (int i = 0; i < COUNT; i++) {
    bump(&idle[i]);
  }
  CHECK_EQ(pthread_mutex_trylock(&kept.mutex), EBUSY);
  sleep_ms(10);
  stop = 1;
  join(thread);
  join(blocked);
  CHECK_EQ(kept.value, CONTEND_BUMPS);
  for (int i = 0; i < COUNT; i++) {
    CHECK_EQ(idle[i].value, 2);
  }
  return 0;
}
