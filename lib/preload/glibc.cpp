#include "lib/preload/glibc.hpp"

#include <dlfcn.h>

#include <cerrno>

#include "lib/runtime/startup.hpp"

namespace mw::glibc {

void* look_up(const char* name, const char* version) {
  const int saved = errno;
  void* address = dlvsym(RTLD_NEXT, name, version);
  errno = saved;
  return address;
}

namespace {

// Linked with -z initfirst, so getenv finds nothing yet.
[[gnu::constructor]] void on_load(int /*argc*/, char** /*argv*/, char** environment) {
  start_preloaded(environment);
#define MW_LOOK_UP(name) name.address();
  MW_GLIBC_FUNCTIONS(MW_LOOK_UP)
#undef MW_LOOK_UP
}

}  // namespace
}  // namespace mw::glibc
