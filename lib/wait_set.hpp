// Java's wait, notify and interrupt, and the yield that shares their way of releasing a monitor.
#pragma once

#include <markword/markword.h>

#include "lib/thread_record.hpp"

namespace mw {

// The caller holds the lock, at any depth.
int wait(ThreadRecord& self, Lock lock, Deadline deadline);
void notify(Lock lock, bool all);
void yield(ThreadRecord& self, Lock lock);

mw_thread_t name_of(const ThreadRecord& thread);
int interrupt(mw_thread_t name);

// Reads and clears the caller's interrupt flag.
bool take_interrupt(ThreadRecord& self);

}  // namespace mw
