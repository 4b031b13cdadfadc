// Sets options, from the environment or from the program, and tells those that keep a copy.
#pragma once

#include "lib/base/options.hpp"

namespace mw {

void set_option(Option which, int32_t value);

// Reports each bad variable in a line on stderr, and leaves its option alone. A program that `only`
// does not admit heeds no other variable, and for it this returns false.
bool read_options(char** environment, bool is_admitted);

}  // namespace mw
