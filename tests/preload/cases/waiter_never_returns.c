/* A thread that is blocked on a mutex leaves by siglongjmp from a handler, or by asynchronous
 * cancellation. It does not get the mutex, strands no other waiter, and may lock again. */
#include <setjmp.h>

#include "blocking.h"

enum way { JUMP, CANCEL, WAYS };

static struct counter c;
static sigjmp_buf escape;
static atomic_int escaped, released;

static void jump_out(int signo) { siglongjmp(escape, signo); }

__attribute__((noinline)) static void overwrite_stack(void) {
  volatile char litter[16384];
  for (size_t i = 0; i < sizeof litter; i++) {
    litter[i] = 0x5a;
  }
}

static void* deserter(void* way) {
  if ((intptr_t)way == CANCEL) {
    OK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL));
  }
  if (sigsetjmp(escape, 1) == 0) {
    fail("lock returned %d on a held mutex\n", pthread_mutex_lock(&c.mutex));
  }
  overwrite_stack();
  escaped = 1;
  AWAIT(released);
  return bump_many(&c);
}

static void desert(enum way way, int place) {
  pthread_t threads[3];
  c.value = escaped = released = 0;
  OK(pthread_mutex_init(&c.mutex, NULL));
  warm(&c.mutex);
  OK(pthread_mutex_lock(&c.mutex));
  for (int i = 0; i < 3; i++) {
    threads[i] = i == place ? spawn_blocked(deserter, (void*)way) : spawn_blocked(bump_once, &c);
  }
  if (way == JUMP) {
    OK(pthread_kill(threads[place], SIGUSR1));
    AWAIT(escaped);
  } else {
    OK(pthread_cancel(threads[place]));
    CHECK(join(threads[place]) == PTHREAD_CANCELED);
  }
  OK(pthread_mutex_unlock(&c.mutex));
  join(threads[(place + 1) % 3]);
  join(threads[(place + 2) % 3]);
  CHECK_EQ(c.value, 2);
  OK(trylock_elsewhere(&c.mutex));
  released = 1;
  if (way == JUMP) {
    bump_many(&c);
    join(threads[place]);
    CHECK_EQ(c.value, 2 + 2 * CONTEND_BUMPS);
  }
  contend(&c);
  OK(pthread_mutex_destroy(&c.mutex));
}

int main(void) {
  begin();
  handle(SIGUSR1, jump_out);
  for (int round = 0; round < 3 * WAYS; round++) {
    desert(round / 3, round % 3);
  }
  return 0;
}
