// The counters and their names. The runtime and the markword command share this.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mw {

enum class Counter : uint8_t {
  biases,
  signal_revocations,
  fence_revocations,
  inflations,
  deflations,
  parks,
  handoffs,
  left_to_glibc,
};

// In the order of enum Counter.
inline constexpr auto kCounterNames = std::to_array<std::string_view>({
    "biases",
    "signal_revocations",
    "fence_revocations",
    "inflations",
    "deflations",
    "parks",
    "handoffs",
    "left_to_glibc",
});

}  // namespace mw
