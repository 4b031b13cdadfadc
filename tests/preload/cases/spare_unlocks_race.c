/* Several threads unlock one default mutex at once: free, held, with a waiter blocked on it, or
 * while its usual user tries and unlocks it. Exclusion is void meanwhile, but every unlock returns
 * 0, nobody is stranded, and afterwards the mutex is as good as new. (With a loop of blocking locks
 * in the race, glibc itself would fail an assertion.) */
#include "blocking.h"

enum start { FREE, HELD, AWAITED, IN_USE, STARTS };
enum { ROUNDS = 80, UNLOCKS = 300 };

static struct counter c;
static atomic_int warmed, unlockers, stop;

static void* user(void* arg) {
  warm(&c.mutex);
  warmed = 1;
  while (!stop) {
    try_and_release(&c.mutex);
  }
  return arg;
}

static void* waiter(void* arg) {
  OK(pthread_mutex_lock(&c.mutex));
  OK(pthread_mutex_unlock(&c.mutex));
  return arg;
}

static void* unlocker(void* arg) {
  unlockers++;
  AWAIT(unlockers >= 2);
  for (int i = 0; i < UNLOCKS; i++) {
    OK(pthread_mutex_unlock(&c.mutex));
  }
  return arg;
}

static pthread_t set_the_scene(enum start start) {
  warmed = unlockers = stop = 0;
  OK(pthread_mutex_init(&c.mutex, NULL));
  if (start == IN_USE) {
    pthread_t thread = spawn(user, NULL);
    AWAIT(warmed);
    return thread;
  }
  warm(&c.mutex);
  if (start != FREE) {
    OK(pthread_mutex_lock(&c.mutex));
  }
  return start == AWAITED ? spawn_blocked(waiter, NULL) : spawn(do_nothing, NULL);
}

int main(void) {
  begin();
  for (int round = 0; round < ROUNDS; round++) {
    pthread_t bystander = set_the_scene(round % STARTS);
    pthread_t first = spawn(unlocker, NULL), second = spawn(unlocker, NULL);
    if (round / STARTS % 2) {
      unlocker(NULL);
    }
    join(first);
    join(second);
    stop = 1;
    join(bystander);
    OK(pthread_mutex_trylock(&c.mutex));
    CHECK_EQ(trylock_elsewhere(&c.mutex), EBUSY);
    OK(pthread_mutex_unlock(&c.mutex));
    contend(&c);
  }
  return 0;
}
