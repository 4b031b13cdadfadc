// A thread's use of an ObjectWaiter, for the length of one blocking call.
#pragma once

#include "lib/observe/events.hpp"

namespace mw {

// From the pool of the node that the thread is on now. If there is no memory, the first returns
// null and the second waits for some.
ObjectWaiter* take_waiter(ThreadRecord& self, const void* object, WaiterState state,
                          Need need = Need::essential);
ObjectWaiter& insist_on_waiter(ThreadRecord& self, const void* object, WaiterState state);
void give_back_waiter(ThreadRecord& self, ObjectWaiter& waiter);

// False once the deadline has passed.
bool park(ThreadRecord& self, ObjectWaiter& waiter, Deadline deadline,
          Parker::Sleep sleep = futex::wait);

// See Parker::unpark().
bool unpark(ObjectWaiter& waiter);

// The same for a thread that sleeps on a word of the lock itself. See futex::wait().
bool park_on(ThreadRecord& self, const void* object, const uint32_t* word, uint32_t expected,
             Deadline deadline, uint32_t sleepers);

// Before a wait for a signal or a notify parks: spins for the permit, if that has paid lately.
// Meanwhile it yields the CPU, which the thread that will give the permit may be waiting for.
void spin_for_permit(ThreadRecord& self, const ObjectWaiter& waiter, bool first_in_line);

}  // namespace mw
