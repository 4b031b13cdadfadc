/* Wrappers ask dlvsym for the GLIBC_2.3.2 condition functions, and dlvsym skips any library that
 * lacks that exact version. What it finds must work on the same mutexes and condition variables as
 * direct calls. */
#include "mixed_calls.h"

static void* by_version(const char* name) {
#ifdef __aarch64__
  const char* version = "GLIBC_2.17";
#else
  const char* version = strstr(name, "_cond_") ? "GLIBC_2.3.2" : "GLIBC_2.2.5";
#endif
  void* volatile found = dlvsym(RTLD_NEXT, name, version);
  return found;
}

int main(void) {
#if !defined(__x86_64__) && !defined(__aarch64__)
  skip("these symbol versions are those of x86-64 and AArch64");
#endif
  begin();
  mix_with_direct_calls(by_version);
  return 0;
}
