// What ends a wait from outside: Java's interrupt, and the stop request of a std::stop_token.
//
// Each is a flag of the thread. A sender sets the flag and then unparks the thread's waiter,
// whereas a wait names its waiter and then reads the flags, so one of the two sees the other. No
// lock is taken, so a sender never blocks.
#pragma once

#include <markword/markword.h>

#include "lib/thread/thread_record.hpp"

namespace mw {

mw_thread_t name_of(const ThreadRecord& thread);

// `flag` is kInterrupted or kStopped. Returns 0 or ESRCH.
int interrupt(mw_thread_t name, uint64_t flag);

// Reads and clears the caller's interrupt flag.
bool take_interrupt(ThreadRecord& self);

// A stop request lasts until the call that has the token is over.
void forget_stop(ThreadRecord& self);

// Whether the thread is about to leave its wait by itself.
bool is_called_away(const ThreadRecord& thread);

// EINTR, having taken the interrupt; ECANCELED for a stop request; or else `otherwise`.
int reason_to_leave(ThreadRecord& self, int otherwise = 0);

// Returns 0 once another thread has moved the waiter out of the state `waiting`. Or else the waiter
// is `leaving`, and this returns why.
int sleep_while(ThreadRecord& self, ObjectWaiter& waiter, WaiterState waiting, Deadline deadline,
                bool first_in_line = true);

}  // namespace mw
