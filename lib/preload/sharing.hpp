// The calls by which a program shares memory, or a thread's own variables, with others, or confines
// itself. They pass through unchanged, and are watched to learn what would not be safe. While waits
// are recorded, `syscall` also reports the program's own futex calls.
#pragma once

#include <array>
#include <string_view>

namespace mw::glibc {

// For start-up, while glibc's names are still its own.
void find_watched_functions();

// What those names should then lead to.
struct WatchedFunction {
  std::string_view name;
  const void* watcher;
};
std::array<WatchedFunction, 8> watched_functions();

}  // namespace mw::glibc
