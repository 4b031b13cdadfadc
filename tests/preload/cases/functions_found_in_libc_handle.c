/* A foreign-function interface opens libc by name, and takes the lock functions from that handle.
 * They work on the same objects as direct calls. */
#include <gnu/lib-names.h>

#include "mixed_calls.h"

static void* by_handle(const char* name) {
  void* function = dlsym(dlopen(LIBPTHREAD_SO, RTLD_NOW), name); /* Leads to libc from 2.34 on. */
  CHECK(function);
  return function;
}

int main(void) {
  begin();
  mix_with_direct_calls(by_handle);
  return 0;
}
