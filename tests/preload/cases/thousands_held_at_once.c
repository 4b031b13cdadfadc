/* One thread holds 5,000 mutexes at once and releases them in a scattered order. At each stage
 * another thread must find exactly the released ones free and all the others busy. */
#include "harness.h"

/* STRIDE shares no factor with COUNT, so stepping by it visits every index. */
enum { COUNT = 5000, STRIDE = 1237 };

static pthread_mutex_t mutexes[COUNT];
static char held[COUNT];

static void* survey(void* step) {
  for (int i = 0; i < COUNT; i += (int)(intptr_t)step) {
    CHECK_EQ(try_and_release(&mutexes[i]), held[i] ? EBUSY : 0);
  }
  return NULL;
}

int main(void) {
  begin();
  for (int i = 0; i < COUNT; i++) {
    warm(&mutexes[i]);
  }
  for (int i = 0; i < COUNT; i++) {
    OK(pthread_mutex_lock(&mutexes[i]));
    held[i] = 1;
  }
  for (int n = 0; n < COUNT; n++) {
    if (n % 1000 == 0) {
      join(spawn(survey, (void*)(intptr_t)(n == 4000 ? 1 : 7 + n / 500)));
    }
    int i = n * STRIDE % COUNT;
    OK(pthread_mutex_unlock(&mutexes[i]));
    held[i] = 0;
  }
  join(spawn(survey, (void*)1));
  return 0;
}
