// Text that comes from the user's program, made safe to print.
#pragma once

#include <string>
#include <string_view>

namespace mw {

// Returns one line of valid UTF-8 that a terminal only displays. Each byte of a control
// character, of a mark that reorders text, of invalid UTF-8 or of `separators` becomes \xNN.
std::string inert(std::string_view text, std::string_view separators = {});

// The same for each line of a text.
std::string inert_lines(std::string_view text);

}  // namespace mw
