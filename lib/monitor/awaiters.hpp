// The threads that wait in a monitor for a predicate, and the choice of one to wake.
//
// Only an owner can make a predicate true. So whoever is about to release the lock tests the
// sleepers' predicates, oldest first, and wakes the first that holds. It need wake no more, because
// that thread will release the lock in its turn. A bit of the inflated word sends each release
// here, so a lock that nobody awaits pays nothing.
//
// An awaiter that is woken in vain has changed nothing. Its release goes on down the list from
// where the last search stopped, and it rejoins at the front. So awaiters cannot keep waking each
// other, whatever their predicates return.
//
// The lock itself guards the list, and every call here is for its owner. An awaiter cannot return
// without the lock, so its predicate outlives any test.
#pragma once

#include <utility>

#include "lib/monitor/lock.hpp"

namespace mw {

struct Predicate {
  bool (*function)(void*);
  void* argument;

  // While this runs, the thread's waits are refused: they would release a lock in mid-search.
  bool holds(ThreadRecord& self) const {
    const bool outer = std::exchange(self.in_predicate, true);
    const bool result = function(argument);
    self.in_predicate = outer;
    return result;
  }
};

// On the stack of a thread, for one sleep.
struct Awaiter {
  Predicate predicate;
  ObjectWaiter& waiter;
  Awaiter* next = nullptr;
};

// What the thread that is releasing the lock did while it held it. An awaiter that was woken in
// vain has only tested its predicate, and found it false again.
enum class Tenure : uint8_t { may_have_changed_things, woken_in_vain };

// These are for an inflated lock.
void add_awaiter(Lock lock, Awaiter& awaiter, Tenure tenure);
void remove_awaiter(Lock lock, const Awaiter& awaiter);

// Comes before each release of a lock whose word is_awaited(). It tests nothing while an awaiter
// that was woken a moment ago is on its way, since that thread's release will.
void wake_awaiter(ThreadRecord& self, Lock lock, Tenure tenure = Tenure::may_have_changed_things);

}  // namespace mw
