// How many times the owner has entered a monitor beyond the first.
//
// The count is in the hold's lock record, where the inlined paths find it. As in HotSpot, the
// ObjectMonitor stands in for the record of a hold that has none. No other module knows that, and
// these calls are for the owner alone.
#pragma once

#include "lib/monitor/lock.hpp"

namespace mw {

uint32_t depth_of(ThreadRecord& self, Lock lock);

// May have to inflate the lock, and then waits for memory.
void set_depth(ThreadRecord& self, Lock lock, uint32_t depth);

}  // namespace mw
