// Makes one lock of a process-shared one that several processes have at one address.
//
// A process cannot tell how long another has waited. So a release that wakes another process is
// recorded with kUnknownBlame, and here such releases share the waiting that nobody was blamed for.
#pragma once

#include "tools/markword/profile/reader.hpp"

namespace mw::profile {

void join_shared_locks(Profile& profile);

}  // namespace mw::profile
