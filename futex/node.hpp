// The kernel's number for a NUMA node.
#pragma once

#include <cstdint>

namespace mw {

using Node = uint16_t;
inline constexpr Node kMaxNodes = 1024;  // The kernel's own limit.

}  // namespace mw
