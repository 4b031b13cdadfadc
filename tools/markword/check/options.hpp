// What the command line of `markword check` says.
#pragma once

#include <set>

#include "tools/markword/check/kinds.hpp"
#include "tools/markword/preload.hpp"

namespace mw::checker {

inline constexpr uint64_t kLeastMemory = 1 << 20;
inline constexpr uint64_t kMostMemory = uint64_t{1} << 37;

enum class Format : uint8_t { text, json };

// Who is killed when a deadlock forms.
enum class Victims : uint8_t { all, deadlocked, none };

struct Options {
  Launch launch;
  std::string output;  // Empty for stderr.
  Format format = Format::text;
  std::set<Kind> ignored;
  std::vector<std::string> suppressions;
  std::vector<std::string> debug_dirs;
  uint64_t max_memory = 1 << 30;
  Victims victims = Victims::all;
  bool any_thread = false;
  bool trusts_addresses = false;
  bool waits_for_all = false;
};

}  // namespace mw::checker
