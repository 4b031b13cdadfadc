/* Two threads drop references to an object that holds its own mutex. The last one destroys and
 * unmaps it while the other may still be inside unlock, so unlock must not touch the mutex once it
 * has released it. */
#include "harness.h"

enum { ROUNDS = 1500 };

struct object {
  pthread_mutex_t mutex;
  int references;
};

static struct object* offered;
static sem_t offer;
static atomic_int arriving, unmapped;

static void drop_locked(struct object* o) {
  int left = --o->references;
  OK(pthread_mutex_unlock(&o->mutex));
  if (left == 0) {
    OK(pthread_mutex_destroy(&o->mutex));
    OK(munmap(o, sizeof *o));
    unmapped++;
  }
}

static void* partner(void* arg) {
  for (int round = 1; round <= ROUNDS; round++) {
    OK(sem_wait(&offer));
    struct object* o = offered;
    arriving = round;
    if (round % 2) {
      OK(pthread_mutex_lock(&o->mutex));
    } else {
      AWAIT(pthread_mutex_trylock(&o->mutex) == 0);
    }
    CHECK_EQ(o->references, 1);
    drop_locked(o);
  }
  return arg;
}

int main(void) {
  begin();
  OK(sem_init(&offer, 0, 0));
  pthread_t thread = spawn(partner, NULL);
  for (int round = 1; round <= ROUNDS; round++) {
    struct object* o = offered = map_zeroed(sizeof *o, MAP_PRIVATE);
    OK(pthread_mutex_init(&o->mutex, NULL));
    o->references = 2;
    if (round % 3 == 0) {
      warm(&o->mutex);
    }
    OK(pthread_mutex_lock(&o->mutex));
    OK(sem_post(&offer));
    AWAIT(arriving == round);
    spin(round % 50 * 40);
    drop_locked(o);
    AWAIT(unmapped == round);
  }
  join(thread);
  return 0;
}
