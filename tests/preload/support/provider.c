/* Linked into every case. The loader carries on when it cannot preload a library, so a case that
 * was meant for markword could pass on glibc unnoticed. */
#include <dlfcn.h>

#include "check.h"

__attribute__((constructor)) static void check_provider(void) {
  static const char* const names[] = {"pthread_mutex_lock", "pthread_cond_wait",
                                      "pthread_rwlock_rdlock", "mtx_lock"};
  const char* expected = getenv("LOCKS_COME_FROM");
  const int saved_errno = errno;
  for (size_t i = 0; expected && i < sizeof names / sizeof names[0]; i++) {
    Dl_info found;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, names[i]), &found));
    if (!strstr(found.dli_fname, expected)) {
      fail("%s comes from %s, not from %s\n", names[i], found.dli_fname, expected);
    }
  }
  errno = saved_errno;
}
