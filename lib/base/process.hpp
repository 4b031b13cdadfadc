// What start-up has found out. Locks work before it, with default options and without bias.
#pragma once

#include "arch/port.hpp"

namespace mw {

struct Startup {
  bool done;  // Publishes the rest.
  bool preloaded;
  Nanos at;              // On the monotonic clock.
  const char* obstacle;  // Why the interposer leaves every lock to glibc, or null.
};

inline constinit Startup g_startup{};

}  // namespace mw
