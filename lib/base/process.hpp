// What start-up has found out. Locks work before it, with default options and without bias.
#pragma once

#include "arch/port.hpp"
#include "lib/base/option_table.hpp"

namespace mw {

struct Startup {
  bool done;  // Publishes the rest.
  bool preloaded;
  Nanos at;              // On the monotonic clock.
  const char* obstacle;  // Why the interposer leaves every lock to glibc, or null.
  ptrdiff_t glibc_call;  // Where it keeps a thread's GlibcCall, from the thread pointer.
  std::array<char, kLongestProgramList + 1> only;  // The list of that option, if it has one.
};

inline constinit Startup g_startup{};

}  // namespace mw
