/* Idle locks that have seen heavy use or contention are moved by realloc or copied by memcpy. As on
 * glibc, each copy is a free lock of the same type, and is independent of the original and of other
 * copies. */
#include "workloads.h"

struct item {
  struct counter counter;
  pthread_cond_t cond;
  pthread_rwlock_t rwlock;
};

enum { ITEMS = 4 }; /* Bit 0 of the index: contended. Bit 1: recursive. */

int main(void) {
  begin();
  struct item* items = calloc(ITEMS, sizeof *items);
  CHECK(items);
  for (int i = 0; i < ITEMS; i++) {
    pthread_mutex_t* m = &items[i].counter.mutex;
    init_with_type(m, i & 2 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_DEFAULT);
    warm(m);
    warm_rwlock(&items[i].rwlock);
    if (i & 1) {
      contend(&items[i].counter);
      take_turns(m, &items[i].cond);
    }
  }
  struct item* moved = realloc(items, 1 << 20); /* Large enough to force a move. */
  CHECK(moved);
  items = moved;

  for (int i = 0; i < ITEMS; i++) {
    struct item *original = &items[i], *copy = map_zeroed(sizeof *copy, MAP_PRIVATE);
    pthread_mutex_t* m = &copy->counter.mutex;
    memcpy(copy, original, sizeof *copy);

    OK(pthread_mutex_lock(&original->counter.mutex));
    OK(pthread_rwlock_wrlock(&original->rwlock));
    OK(pthread_rwlock_trywrlock(&copy->rwlock));
    OK(pthread_mutex_trylock(m));
    CHECK_EQ(try_and_release(m), i & 2 ? 0 : EBUSY);
    OK(pthread_mutex_unlock(&original->counter.mutex));
    OK(pthread_rwlock_unlock(&original->rwlock));
    OK(trylock_elsewhere(&original->counter.mutex));
    CHECK_EQ(trylock_elsewhere(m), EBUSY);
    OK(pthread_mutex_destroy(&original->counter.mutex));
    OK(pthread_cond_destroy(&original->cond));
    memset(original, 0xa5, sizeof *original);

    OK(pthread_mutex_unlock(m));
    OK(pthread_rwlock_unlock(&copy->rwlock));
    contend(&copy->counter);
    take_turns(m, &copy->cond);
    OK(pthread_mutex_destroy(m));
  }
  free(items);
  return 0;
}
