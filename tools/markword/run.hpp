// markword run
#pragma once

#include "tools/markword/preload.hpp"

namespace mw {

// The variables to start the program with. If it cannot be preloaded, says so on stderr.
Variables launch_variables(const Launch& launch, Following following);

// Returns only by throwing.
int run(const Launch& launch);

}  // namespace mw
