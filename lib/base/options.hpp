// The options in force. All but the fixed ones can change at any time.
#pragma once

#include <algorithm>

#include "arch/port.hpp"
#include "lib/base/option_table.hpp"

namespace mw {

inline constinit std::array<int32_t, kOptions.size()> g_options = [] {
  std::array<int32_t, kOptions.size()> values{};
  std::ranges::transform(kOptions, values.begin(), &OptionSpec::initial);
  return values;
}();

inline int32_t option(Option which) { return shared(g_options[static_cast<size_t>(which)]).load(); }

}  // namespace mw
