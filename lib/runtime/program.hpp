// The program that this process runs, as it was started.
#pragma once

#include "lib/base/private_export.hpp"

namespace mw {

// Its first environment, for a caller that runs before libc has one and before `main`.
char** first_environment() MW_PRIVATE_EXPORT("first_environment");

// Whether the option `only`, as this environment sets it, lets the program in.
bool is_admitted(char* const* environment) MW_PRIVATE_EXPORT("is_admitted");

}  // namespace mw
