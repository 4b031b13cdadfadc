// What keeps a program from being preloaded.
#pragma once

#include <optional>
#include <string>

namespace mw {

struct Obstacle {
  std::string reason;     // A clause, such as "'/bin/busybox' is statically linked".
  bool preload_is_inert;  // It does this program no harm, and may reach those that it starts.
};

// Looks the program up in PATH, and follows scripts to their interpreters. A program that is
// missing or unreadable has no known obstacle.
std::optional<Obstacle> find_obstacle(const std::string& program);

}  // namespace mw
