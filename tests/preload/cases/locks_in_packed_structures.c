/* Under #pragma pack(4), or from an allocator of the program's own, locks are aligned to 4 bytes
 * and not to 8. glibc's mutex and read-write lock need no more than that, and on x86-64 nor does
 * its condition. */
#include "rwlocks.h"

static void* misaligned(void) { return (char*)map_zeroed(4096, MAP_PRIVATE) + 4; }

/* Makes a misaligned access raise SIGBUS, as one across two cache lines does on some hosts. */
static void trap_misalignment(int on) {
#ifdef __x86_64__
  const unsigned long long flag = 1 << 18, others = __builtin_ia32_readeflags_u64() & ~flag;
  __builtin_ia32_writeeflags_u64(on ? others | flag : others);
#endif
  (void)on;
}

static int allows_misaligned_conditions(void) {
#ifdef __x86_64__
  return 1;
#else
  const char* provider = getenv("LOCKS_COME_FROM");
  return provider != NULL && strstr(provider, "markword") != NULL;
#endif
}

int main(void) {
  begin();
  struct counter* c = misaligned();
  pthread_cond_t* cond = misaligned();
  pthread_rwlock_t* rwlock = misaligned();
  warm(&c->mutex);
  warm_rwlock(rwlock);
  trap_misalignment(1);
  warm(&c->mutex);
  warm_rwlock(rwlock);
  trap_misalignment(0);
  OK(pthread_mutex_lock(&c->mutex));
  CHECK_EQ(trylock_elsewhere(&c->mutex), EBUSY);
  OK(pthread_mutex_unlock(&c->mutex));
  contend(c);
  if (allows_misaligned_conditions()) {
    take_turns(&c->mutex, cond);
  }
  read_and_keep(rwlock);
  pthread_t writer = spawn_blocked(write_once, rwlock);
  release_rwlock(rwlock);
  join(writer);
  OK(try_writing_anywhere(rwlock));
  return 0;
}
