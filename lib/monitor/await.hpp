// A wait for a predicate, which needs no notify. awaiters.hpp tells who ends it.
#pragma once

#include "futex/deadline.hpp"
#include "lib/monitor/awaiters.hpp"

namespace mw {

// The caller holds the lock, at any depth, and does so again at the end. 0 if the predicate holds.
int await(ThreadRecord& self, Lock lock, Predicate predicate, Deadline deadline);

}  // namespace mw
