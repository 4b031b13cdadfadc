// A report's figures, as people read them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace mw::profile {

inline std::string duration(uint64_t nanoseconds) {
  for (const auto& [size, unit] : {std::pair(1e9, "s"), {1e6, "ms"}, {1e3, "us"}}) {
    if (const double amount = static_cast<double>(nanoseconds) / size; amount >= 1) {
      return fmt::format("{:.2f} {}", amount, unit);
    }
  }
  return fmt::format("{} ns", nanoseconds);
}

// Only nothing is 0%.
inline std::string percent(double part, uint64_t whole) {
  const double share = 100 * part / std::max(1.0, static_cast<double>(whole));
  if (share > 0 && share < 1) {
    return share < 0.1 ? "<0.1%" : fmt::format("{:.1f}%", share);
  }
  return fmt::format("{:.0f}%", share);
}

inline std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace mw::profile
