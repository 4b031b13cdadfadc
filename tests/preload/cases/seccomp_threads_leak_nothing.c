/* Thousands of threads come and go under a filter, on stacks that are used again and on stacks that
 * are not. They leave no memory behind, and none is mistaken for one that lives on. */
#include "filters.h"
#include "footprint.h"
#include "rwlocks.h"

enum { STACK_SIZE = 256 * 1024 };

static struct counter counter;
static pthread_rwlock_t rwlock;

static void* lock_both(void* arg) {
  bump(&counter);
  write_once(&rwlock);
  return arg;
}

static void churn(int count) {
  pthread_attr_t attr;
  pthread_t thread;
  OK(pthread_attr_init(&attr));
  char* stacks = map_zeroed((size_t)count * STACK_SIZE, MAP_PRIVATE | MAP_NORESERVE);
  for (; count > 0; count--, stacks += STACK_SIZE) {
    join(spawn(lock_both, NULL));
    OK(pthread_attr_setstack(&attr, stacks, STACK_SIZE));
    OK(pthread_create(&thread, &attr, lock_both, NULL));
    join(thread);
    OK(munmap(stacks, STACK_SIZE));
  }
}

int main(void) {
  begin();
  deny_optional_calls(SECCOMP_RET_KILL_PROCESS, EVERY_THREAD);
  churn(100);
  const long before = anonymous_kib();
  churn(1000);
  CHECK(anonymous_kib() - before < 512);
  CHECK_EQ(counter.value, 2200);
  return 0;
}
