/* The process's first thread is started by a libc in another namespace, so the program's own libc
 * goes on believing that there is only one. Read-write locks exclude all the same. */
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "harness.h"

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static volatile long total;
static atomic_int arrived;

static long rounds(void) { return 1000000 / slowdown(); }

static void* add_up(void* unused) {
  arrived++;
  AWAIT(arrived == 2);
  for (long round = rounds(); round > 0; round--) {
    OK(pthread_rwlock_wrlock(&lock));
    total++;
    OK(pthread_rwlock_unlock(&lock));
  }
  return unused;
}

int main(void) {
  arm_watchdog();
  void* second = dlmopen(LM_ID_NEWLM, LIBPTHREAD_SO, RTLD_NOW);
  CHECK(second);
  typeof(pthread_create)* create = dlsym(second, "pthread_create");
  typeof(pthread_join)* await_end = dlsym(second, "pthread_join");
  pthread_t thread;
  OK(create(&thread, NULL, add_up, NULL));
  add_up(NULL);
  OK(await_end(thread, NULL));
  CHECK_EQ(total, 2 * rounds());
  return 0;
}
