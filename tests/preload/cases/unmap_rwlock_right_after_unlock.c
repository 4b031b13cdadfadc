/* The thread that gets a read-write lock next destroys and unmaps it, while the reader or writer
 * before it may still be inside unlock. */
#include "rwlocks.h"

enum { ROUNDS = 1000 };

static pthread_rwlock_t* offered;
static sem_t offer;
static atomic_int arriving, unmapped;

static void* last_user(void* arg) {
  for (int round = 1; round <= ROUNDS; round++) {
    OK(sem_wait(&offer));
    arriving = round;
    if (round % 4 == 0) {
      OK(pthread_rwlock_rdlock(offered));
    } else if (round % 3 == 0) {
      AWAIT(pthread_rwlock_trywrlock(offered) == 0);
    } else {
      OK(pthread_rwlock_wrlock(offered));
    }
    release_rwlock(offered);
    OK(pthread_rwlock_destroy(offered));
    OK(munmap(offered, sizeof *offered));
    unmapped = round;
  }
  return arg;
}

int main(void) {
  begin();
  OK(sem_init(&offer, 0, 0));
  pthread_t thread = spawn(last_user, NULL);
  for (int round = 1; round <= ROUNDS; round++) {
    pthread_rwlock_t* lock = offered = map_zeroed(sizeof *lock, MAP_PRIVATE);
    if (round % 4 == 1) {
      read_and_keep(lock);
    } else {
      OK(round % 2 ? pthread_rwlock_rdlock(lock) : pthread_rwlock_wrlock(lock));
    }
    OK(sem_post(&offer));
    AWAIT(arriving == round);
    spin(round % 50 * 40);
    release_rwlock(lock);
    AWAIT(unmapped == round);
  }
  join(thread);
  return 0;
}
