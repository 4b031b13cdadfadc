// The deadlocks in a lock graph, found in linear time.
#pragma once

#include "tools/markword/dump/lock_graph.hpp"

namespace mw::dump {

// Threads that each wait, directly or not, behind all the others. Cycles that overlap make one
// deadlock. In a single cycle, each thread comes before the one that it waits behind.
using Deadlock = std::vector<pid_t>;

std::vector<Deadlock> find_deadlocks(const LockGraph& graph);

}  // namespace mw::dump
