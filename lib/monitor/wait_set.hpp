// Java's wait and notify, and the yield that shares their way of releasing a monitor.
#pragma once

#include "lib/monitor/awaiters.hpp"

namespace mw {

// The caller holds the lock, at any depth.
int wait(ThreadRecord& self, Lock lock, Deadline deadline);
int yield(ThreadRecord& self, Lock lock);

// A caller that does not hold the lock has to see to it that an exit follows.
void notify(Lock lock, bool all);

// The two ends of a wait. The first releases an inflated lock at any depth, once `waiter` has
// joined the WaitSet, and returns what the second needs when the lock is held again.
uint32_t release_fully(ThreadRecord& self, Lock lock, MarkWord mark, ObjectWaiter* waiter,
                       Tenure tenure = Tenure::may_have_changed_things);
void restore_depth(ThreadRecord& self, Lock lock, uint32_t depth);

// For a waiter that no notify has taken out. Gives it back.
void leave_wait_set(ThreadRecord& self, Lock lock, ObjectWaiter& waiter);

// The two ends of a wait that sleeps elsewhere: an ordinary exit and entry, but at any depth.
uint32_t suspend(ThreadRecord& self, Lock lock);
int resume(ThreadRecord& self, Lock lock, uint32_t depth);

}  // namespace mw
