/* A user's program, for Helgrind and DRD. It is correct unless an argument names a mistake. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { ROUNDS = 300 }; /* Enough for a bias. */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static mtx_t c11_mutex;
static int turn, total, c11_total;
static volatile int unguarded;

static void* play(void* is_second) {
  for (int round = 0; round < ROUNDS; ++round) {
    pthread_mutex_lock(&mutex);
    while (turn % 2 != (is_second != NULL)) {
      pthread_cond_wait(&turn_changed, &mutex);
    }
    ++turn;
    pthread_cond_signal(&turn_changed);
    pthread_mutex_unlock(&mutex);

    pthread_rwlock_wrlock(&rwlock);
    ++total;
    pthread_rwlock_unlock(&rwlock);
    pthread_rwlock_rdlock(&rwlock);
    if (total <= round) {
      abort();
    }
    pthread_rwlock_unlock(&rwlock);

    (void)mtx_lock(&c11_mutex);
    ++c11_total;
    (void)mtx_unlock(&c11_mutex);
  }
  return NULL;
}

static void* race(void* unused) {
  ++unguarded;
  return unused;
}

static void together(void* (*body)(void*)) {
  pthread_t second = 0;
  pthread_create(&second, NULL, body, &turn);
  body(NULL);
  pthread_join(second, NULL);
}

/* The tools complain about the end of an object whose beginning they have not seen. */
static void destroy_unused_objects(void) {
  pthread_mutex_t unused_mutex;
  pthread_mutex_init(&unused_mutex, NULL);
  pthread_mutex_destroy(&unused_mutex);
  pthread_cond_t unused_cond;
  pthread_cond_init(&unused_cond, NULL);
  pthread_cond_destroy(&unused_cond);
  mtx_t unused_mtx;
  (void)mtx_init(&unused_mtx, mtx_plain | mtx_recursive);
  mtx_destroy(&unused_mtx);
  cnd_t unused_cnd;
  (void)cnd_init(&unused_cnd);
  cnd_destroy(&unused_cnd);
}

static void nest(pthread_mutex_t* outer, pthread_mutex_t* inner) {
  pthread_mutex_lock(outer);
  pthread_mutex_lock(inner);
  pthread_mutex_unlock(inner);
  pthread_mutex_unlock(outer);
}

int main(int argc, char** argv) {
  const char* mistake = argc > 1 ? argv[1] : "";
  if (strcmp(mistake, "race") == 0) {
    together(race);
  } else if (strcmp(mistake, "inversion") == 0) {
    static pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;
    nest(&mutex, &other);
    nest(&other, &mutex);
  } else {
    (void)mtx_init(&c11_mutex, mtx_plain);
    together(play);
    destroy_unused_objects();
    return turn + total + c11_total == 6 * ROUNDS ? 0 : 1;
  }
  return 0;
}
