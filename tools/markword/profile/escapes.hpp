// The programs that were started during a recording, and are not in it.
#pragma once

#include "tools/markword/profile/reader.hpp"

namespace mw::profile {

struct Escape {
  uint32_t pid;         // 0 if it is not known.
  std::string program;  // Inert, as is the reason.
  std::string reason;   // A clause, such as "it is statically linked".
};

// Those that have not added a process to the profile, or not yet.
std::vector<const Start*> unanswered_starts(const Profile& profile);

std::vector<Escape> find_escapes(const Profile& profile);

// One line for each program and reason: "'./server' (pid 12): it is statically linked".
std::vector<std::string> describe(const std::vector<Escape>& escapes);

}  // namespace mw::profile
