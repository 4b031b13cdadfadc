// Java's wait, notify and interrupt, and the yield that shares their way of releasing a monitor.
#pragma once

#include <markword/markword.h>

#include "lib/monitor/lock.hpp"

namespace mw {

// The caller holds the lock, at any depth.
int wait(ThreadRecord& self, Lock lock, Deadline deadline);
void yield(ThreadRecord& self, Lock lock);

// A caller that does not hold the lock has to see to it that an exit follows.
void notify(Lock lock, bool all);

// The two ends of a wait. The first releases an inflated lock at any depth, once `waiter` has
// joined the WaitSet, and returns what the second needs when the lock is held again.
uint32_t release_fully(ThreadRecord& self, Lock lock, MarkWord mark, ObjectWaiter* waiter);
void restore_depth(ThreadRecord& self, Lock lock, uint32_t depth);

mw_thread_t name_of(const ThreadRecord& thread);
int interrupt(mw_thread_t name);

// Reads and clears the caller's interrupt flag.
bool take_interrupt(ThreadRecord& self);

}  // namespace mw
