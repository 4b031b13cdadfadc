/* Programs use trylock to assert that they hold a default mutex. It must return EBUSY to the holder
 * and must not count as a second acquisition, so that a single unlock frees the mutex. */
#include "workloads.h"

int main(void) {
  begin();
  static struct counter c;
  for (int pass = 0; pass < 2; pass++) {
    for (int i = 0; i < WARM_PAIRS; i++) {
      OK(i % 2 ? pthread_mutex_trylock(&c.mutex) : pthread_mutex_lock(&c.mutex));
      CHECK_EQ(pthread_mutex_trylock(&c.mutex), EBUSY);
      OK(pthread_mutex_unlock(&c.mutex));
    }
    OK(pthread_mutex_lock(&c.mutex));
    CHECK_EQ(trylock_elsewhere(&c.mutex), EBUSY);
    CHECK_EQ(pthread_mutex_trylock(&c.mutex), EBUSY);
    OK(pthread_mutex_unlock(&c.mutex));
    OK(trylock_elsewhere(&c.mutex));
    contend(&c);
  }
  return 0;
}
