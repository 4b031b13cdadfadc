// Start-up.
#pragma once

#include "lib/base/private_export.hpp"

namespace mw {

// The interposer calls this before any other constructor has run, libc's included.
void start_preloaded(char** environment, const char* obstacle) MW_PRIVATE_EXPORT("start");

}  // namespace mw
