// Who holds a monitor and who waits for it, for a thread that need be neither.
#pragma once

#include <markword/snapshot.h>

#include <span>

#include "lib/monitor/lock.hpp"

namespace mw {

// As mw_snapshot().
int take_snapshot(Lock lock, mw_snapshot_t& snapshot, std::span<mw_thread_t> threads);

}  // namespace mw
