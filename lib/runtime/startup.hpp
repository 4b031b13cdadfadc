// Start-up. Locks work before it, with default options and without bias.
#pragma once

#include "arch/port.hpp"
#include "lib/base/private_export.hpp"

namespace mw {

struct Startup {
  bool done;
  bool preloaded;
  Nanos at;
  const char* obstacle;  // Why the interposer leaves every lock to glibc, or null.
};
extern Startup g_startup;

// The interposer calls this before any other constructor has run, libc's included.
void start_preloaded(char** environment, const char* obstacle) MW_PRIVATE_EXPORT("start");

}  // namespace mw
