/* Binaries built long ago bind the GLIBC_2.2.5 condition functions, whose object is smaller, and
 * the double-underscore mutex names. These must work on mutexes shared with new code, and write
 * nothing past the old object's first word. */
#include "workloads.h"

#ifdef __x86_64__

struct old_cond {
  void* word;
  unsigned char neighbour[sizeof(pthread_cond_t)];
};

int old_wait(struct old_cond*, pthread_mutex_t*);
int old_signal(struct old_cond*);
int old_destroy(struct old_cond*);
int old_lock(pthread_mutex_t*);
int old_trylock(pthread_mutex_t*);
int old_unlock(pthread_mutex_t*);
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver old_destroy, pthread_cond_destroy@GLIBC_2.2.5");
__asm__(".symver old_lock, __pthread_mutex_lock@GLIBC_2.2.5");
__asm__(".symver old_trylock, pthread_mutex_trylock@GLIBC_2.2.5");
__asm__(".symver old_unlock, __pthread_mutex_unlock@GLIBC_2.2.5");

static pthread_mutex_t mutex;
static struct old_cond cond;
static int strokes;

static void* play(void* side) {
  for (int i = 0; i < RALLY_TURNS; i++) {
    OK(side ? old_lock(&mutex) : pthread_mutex_lock(&mutex));
    while (strokes % 2 != (intptr_t)side) {
      OK(old_wait(&cond, &mutex));
    }
    strokes++;
    OK(old_signal(&cond));
    OK(side ? pthread_mutex_unlock(&mutex) : old_unlock(&mutex));
  }
  return NULL;
}

int main(void) {
  begin();
  memset(cond.neighbour, 0x5a, sizeof cond.neighbour);
  warm(&mutex);
  OK(old_lock(&mutex));
  CHECK_EQ(trylock_elsewhere(&mutex), EBUSY);
  CHECK_EQ(old_trylock(&mutex), EBUSY);
  OK(pthread_mutex_unlock(&mutex));

  pthread_t partner = spawn(play, (void*)1);
  play(NULL);
  join(partner);
  CHECK_EQ(strokes, 2 * RALLY_TURNS);
  OK(old_destroy(&cond));
  for (size_t i = 0; i < sizeof cond.neighbour; i++) {
    CHECK_EQ(cond.neighbour[i], 0x5a);
  }
  return 0;
}

#else

int main(void) { skip("these symbol versions are those of x86-64"); }

#endif
