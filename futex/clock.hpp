// The runtime's clocks.
#pragma once

#include "arch/port.hpp"

namespace mw {

// A cheap clock for policy, never for deadlines: its rate is approximate.
inline Nanos rough_now() { return Port::now(); }

}  // namespace mw
