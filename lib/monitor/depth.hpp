// How many times the owner has entered a monitor beyond the first.
//
// The count is in the hold's lock record, where the inlined paths find it. A hold without a record
// keeps it in the ObjectMonitor, or if there is none in the word, so that no depth needs memory.
// Only inflation moves it, and these calls are for the owner alone.
#pragma once

#include "lib/monitor/lock.hpp"

namespace mw {

uint32_t depth_of(ThreadRecord& self, Lock lock);
void set_depth(ThreadRecord& self, Lock lock, uint32_t depth);

}  // namespace mw
