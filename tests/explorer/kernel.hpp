// The kernel and libc, as the generic port sees them. The linker sends the runtime's calls here.
//
// They promise less than Linux does: neither a wake-up nor a signal orders memory.
#pragma once

#include "tests/explorer/scheduler.hpp"

namespace mw::sim {

// Chooses what this process's machine is like.
void boot();

// From now on, any system call but futex fails the round.
void install_filter();

timespec to_timespec(Nanos time);
Nanos read_clock(clockid_t clock);

}  // namespace mw::sim
