// The options in force. Any of them can change at any time.
#pragma once

#include "lib/base/line.hpp"
#include "lib/base/option_table.hpp"

namespace mw {

extern std::array<int32_t, kOptions.size()> g_options;

inline int32_t option(Option which) { return shared(g_options[static_cast<size_t>(which)]).load(); }

void set_option(Option which, int32_t value);

// As the user would type it.
Line option_text(Option which);

// Reports each bad variable in a line on stderr, and leaves its option alone.
void read_options(char** environment);

}  // namespace mw
