// Entering and leaving a monitor in any state, from where the inlined paths give up.
#pragma once

#include "futex/deadline.hpp"
#include "lib/monitor/lock.hpp"

namespace mw {

// These return 0 or an errno value. `published` says that mw_internal_fast_enter left the caller's
// home record naming the lock.
int enter_slow(Lock lock, bool published, Deadline deadline);
int try_enter_slow(Lock lock, bool published);
int exit_slow(Lock lock);

bool holds(const ThreadRecord& self, Lock lock);

}  // namespace mw
