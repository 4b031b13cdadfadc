// Start-up.
#pragma once

#include <cstddef>

#include "lib/base/private_export.hpp"

namespace mw {

// The interposer calls this before any other constructor has run, libc's included. The arguments
// are for struct Startup.
void start_preloaded(char** environment, const char* obstacle, ptrdiff_t glibc_call)
    MW_PRIVATE_EXPORT("start");

}  // namespace mw
