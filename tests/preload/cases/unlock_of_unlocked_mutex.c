/* A default mutex that nobody holds is unlocked, by its usual user or by a stranger. As on glibc,
 * the call returns 0 and earns no credit: the next lock still excludes everyone, and other held
 * mutexes stay held. */
#include "workloads.h"

static void check_still_works(struct counter* c) {
  OK(pthread_mutex_lock(&c->mutex));
  CHECK_EQ(pthread_mutex_trylock(&c->mutex), EBUSY);
  CHECK_EQ(trylock_elsewhere(&c->mutex), EBUSY);
  OK(pthread_mutex_unlock(&c->mutex));
  OK(trylock_elsewhere(&c->mutex));
  contend(c);
}

int main(void) {
  begin();
  static struct counter fresh, warmed, foreign;
  static pthread_mutex_t bystander;
  warm(&bystander);
  OK(pthread_mutex_lock(&bystander));

  OK(pthread_mutex_unlock(&fresh.mutex));
  check_still_works(&fresh);

  warm(&warmed.mutex);
  for (int i = 0; i < 3; i++) {
    OK(pthread_mutex_unlock(&warmed.mutex));
  }
  check_still_works(&warmed);
  OK(pthread_mutex_unlock(&warmed.mutex));
  check_still_works(&warmed);

  warm(&foreign.mutex);
  OK(unlock_elsewhere(&foreign.mutex));
  check_still_works(&foreign);

  CHECK_EQ(trylock_elsewhere(&bystander), EBUSY);
  OK(pthread_mutex_unlock(&bystander));
  return 0;
}
