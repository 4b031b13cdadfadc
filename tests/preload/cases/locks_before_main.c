/* Locks are used before any shared library's constructor has run, and again in the program's own
 * constructor. They must work there, with threads too, and a mutex taken that early must still be
 * held when main starts. */
#include "workloads.h"

static struct counter c;
static pthread_mutex_t kept = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t kept_rwlock;
static pthread_cond_t cond;

static void before_libraries(void) {
  arm_watchdog();
  warm(&kept);
  OK(pthread_mutex_lock(&kept));
  OK(pthread_mutex_lock(&kept));
  OK(pthread_rwlock_rdlock(&kept_rwlock));
  begin();
  warm(&c.mutex);
  contend(&c);
  take_turns(&c.mutex, &cond);
}
__attribute__((used, section(".preinit_array"))) static void (*early)(void) = before_libraries;

__attribute__((constructor)) static void before_main(void) {
  OK(pthread_mutex_unlock(&kept));
  contend(&c);
}

int main(void) {
  CHECK_EQ(c.value, 6 * CONTEND_BUMPS);
  CHECK_EQ(trylock_elsewhere(&kept), EBUSY);
  OK(pthread_mutex_unlock(&kept));
  OK(trylock_elsewhere(&kept));
  CHECK_EQ(pthread_rwlock_trywrlock(&kept_rwlock), EBUSY);
  OK(pthread_rwlock_unlock(&kept_rwlock));
  OK(pthread_rwlock_trywrlock(&kept_rwlock));
  take_turns(&c.mutex, &cond);
  return 0;
}
