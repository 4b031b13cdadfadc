/* A plug-in that hands out the lock functions which the loader has bound it to. Its constructor
 * already signals one of the program's condition variables, whose address is in the environment. */
#include <sys/syscall.h>

#include "blocking.h"

__attribute__((constructor)) static void greet_program(void) {
  struct flag* flag = (struct flag*)strtoul(getenv("PLUGIN_GREETS"), NULL, 16);
  OK(pthread_mutex_lock(&flag->mutex));
  flag->ready = 1;
  OK(pthread_cond_signal(&flag->cond));
  OK(pthread_mutex_unlock(&flag->mutex));

  errno = 0;
  CHECK(syscall(SYS_close, -1) == -1 && errno == EBADF);
}

#define OFFER(function)               \
  if (strcmp(name, #function) == 0) { \
    return function;                  \
  }

void* bound_to(const char* name) {
  OFFER(pthread_mutex_lock)
  OFFER(pthread_mutex_trylock)
  OFFER(pthread_mutex_unlock)
  OFFER(pthread_cond_wait)
  OFFER(pthread_cond_signal)
  OFFER(pthread_rwlock_trywrlock)
  OFFER(pthread_rwlock_wrlock)
  OFFER(pthread_rwlock_unlock)
  fail("the plug-in has no %s\n", name);
}
