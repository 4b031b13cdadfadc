/* The <threads.h> calls, which glibc does not route through the public pthread names, give the C11
 * result codes and keep exclusion. Threads made by thrd_create can also use pthread mutexes. */
#include <threads.h>

#include "workloads.h"

enum { TURNS = 300 };

static mtx_t mutex;
static cnd_t cond;
static int strokes;
static struct counter posix_counter;

static int play(void* side) {
  for (int i = 0; i < TURNS; i++) {
    CHECK_EQ(mtx_lock(&mutex), thrd_success);
    while (strokes % 2 != (intptr_t)side) {
      CHECK_EQ(cnd_wait(&cond, &mutex), thrd_success);
    }
    strokes++;
    CHECK_EQ(i % 2 ? cnd_signal(&cond) : cnd_broadcast(&cond), thrd_success);
    CHECK_EQ(mtx_unlock(&mutex), thrd_success);
  }
  bump_many(&posix_counter);
  return 0;
}

static int find_it_held(void* arg) {
  struct timespec soon = after_ms(CLOCK_REALTIME, 5);
  CHECK_EQ(mtx_trylock(&mutex), thrd_busy);
  CHECK_EQ(mtx_timedlock(&mutex, &soon), thrd_timedout);
  CHECK(has_passed(CLOCK_REALTIME, soon));
  return arg != NULL;
}

int main(void) {
  begin();
  warm(&posix_counter.mutex);
  for (int recursive = 0; recursive < 2; recursive++) {
    thrd_t thread;
    CHECK_EQ(mtx_init(&mutex, mtx_timed | (recursive ? mtx_recursive : 0)), thrd_success);
    CHECK_EQ(cnd_init(&cond), thrd_success);
    for (int i = 0; i < WARM_PAIRS; i++) {
      CHECK_EQ(mtx_lock(&mutex), thrd_success);
      CHECK_EQ(mtx_unlock(&mutex), thrd_success);
    }

    CHECK_EQ(mtx_lock(&mutex), thrd_success);
    CHECK_EQ(mtx_trylock(&mutex), recursive ? thrd_success : thrd_busy);
    if (recursive) {
      CHECK_EQ(mtx_unlock(&mutex), thrd_success);
    }
    struct timespec soon = after_ms(CLOCK_REALTIME, 5);
    CHECK_EQ(cnd_timedwait(&cond, &mutex, &soon), thrd_timedout);
    CHECK_EQ(thrd_create(&thread, find_it_held, NULL), thrd_success);
    CHECK_EQ(thrd_join(thread, NULL), thrd_success);
    CHECK_EQ(mtx_unlock(&mutex), thrd_success);

    strokes = 0;
    CHECK_EQ(thrd_create(&thread, play, (void*)1), thrd_success);
    play(NULL);
    CHECK_EQ(thrd_join(thread, NULL), thrd_success);
    CHECK_EQ(strokes, 2 * TURNS);
    cnd_destroy(&cond);
    mtx_destroy(&mutex);
  }
  CHECK_EQ(posix_counter.value, 4 * CONTEND_BUMPS);
  return 0;
}
