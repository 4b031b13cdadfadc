/* Locks work in exit handlers, in destructors, and when exit flushes the streams, which is after
 * every library's destructor. A mutex taken in main is still held then. */
#include "rwlocks.h"

static struct counter c, kept;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;
static pthread_t blocked;

static void use_everything(void) {
  warm(&c.mutex);
  contend(&c);
  take_turns(&c.mutex, &cond);
  read_often(&rwlock);
  OK(try_writing_anywhere(&rwlock));
}

__attribute__((destructor)) static void in_destructor(void) { use_everything(); }

static ssize_t in_last_flush(void* cookie, const char* bytes, size_t size) {
  CHECK(cookie == NULL && size == 1 && bytes[0] == 'x');
  use_everything();
  CHECK_EQ(c.value, 3 * 3 * CONTEND_BUMPS);
  CHECK_EQ(kept.value, 0);
  OK(pthread_mutex_unlock(&kept.mutex));
  join(blocked);
  CHECK_EQ(kept.value, 1);
  _exit(0);
}

int main(void) {
  begin();
  warm(&kept.mutex);
  OK(pthread_mutex_lock(&kept.mutex));
  blocked = spawn_blocked(bump_once, &kept);
  OK(atexit(use_everything));
  FILE* stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = in_last_flush});
  CHECK(stream && fputc('x', stream) == 'x');
  return 1; /* Only the flush can make this a pass. */
}
