/* A mutex, idle or even held, is abandoned without destroy and its bytes become a new one by
 * zeroing, assignment or init. The new mutex must be free and remember nothing; bytes reused for
 * plain data must never be written again. */
#include "workloads.h"

static struct counter c;

static void recreate(int how) {
  if (how == 0) {
    memset(&c.mutex, 0, sizeof c.mutex);
  } else if (how == 1) {
    c.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  } else {
    if (how == 3) {
      memset(&c.mutex, 0xff, sizeof c.mutex);
    }
    OK(pthread_mutex_init(&c.mutex, NULL));
  }
}

static union {
  pthread_mutex_t mutex;
  unsigned char bytes[sizeof(pthread_mutex_t)];
} recycled[2];

static void* use_then_recycle(void* arg) {
  warm(&recycled[0].mutex);
  warm(&recycled[1].mutex);
  OK(pthread_mutex_lock(&recycled[1].mutex));
  memset(recycled, 0x5a, sizeof recycled);
  take_over_busy_mutexes(8, NULL, NULL);
  return arg;
}

int main(void) {
  begin();
  for (int round = 0; round < 16; round++) {
    c.mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    warm(&c.mutex);
    if (round & 4) {
      contend(&c);
    }
    if (round & 8) {
      OK(pthread_mutex_lock(&c.mutex));
    }
    recreate(round % 4);

    warm(&c.mutex);
    OK(trylock_elsewhere(&c.mutex));
    OK(pthread_mutex_trylock(&c.mutex));
    CHECK_EQ(pthread_mutex_trylock(&c.mutex), EBUSY);
    CHECK_EQ(trylock_elsewhere(&c.mutex), EBUSY);
    OK(pthread_mutex_unlock(&c.mutex));
    contend(&c);
  }

  join(spawn(use_then_recycle, NULL));
  for (size_t i = 0; i < sizeof(pthread_mutex_t); i++) {
    CHECK(recycled[0].bytes[i] == 0x5a && recycled[1].bytes[i] == 0x5a);
  }
  return 0;
}
