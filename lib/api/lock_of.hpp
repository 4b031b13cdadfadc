// A program's monitor, as the core knows it.
#pragma once

#include <markword/markword.h>

#include "lib/monitor/lock.hpp"

namespace mw {

inline Lock lock_of(const mw_monitor_t* monitor) {
  return {const_cast<uint64_t*>(&monitor->mw_internal_word)};
}

}  // namespace mw
