// What one exit does for the requests of event loops that it comes across. loop.hpp has the
// protocol.
#pragma once

#include "futex/object_waiter.hpp"

namespace mw {

class Loop;

// An exit stands aside for a starving request by sleeping, which an event loop's thread must not
// do. So each call on a loop makes the first of these, and its requests keep away from a lock for
// as long as the second is true.
void note_loop_thread();
bool owes_courtesy(const void* object);

class Rouser {
 public:
  explicit Rouser(Handle exiting_thread) : thread_(exiting_thread) {}

  // Under the monitor's queue lock: posts the waiter's request to its loop.
  void rouse(const ObjectWaiter& waiter, Nanos now);

  // Whether one of them has lost the race for the lock for too long, so that the exit should leave
  // the lock free rather than hand it to a thread.
  [[nodiscard]] bool found_starving() const { return starving_ != nullptr; }

  // Must follow, once the exit has released the lock or failed to. It does not touch the lock.
  void finish(bool released) {
    if (asleep_ != nullptr || starving_ != nullptr) [[unlikely]] {
      wake_and_stand_aside(released);
    }
  }

 private:
  void wake_and_stand_aside(bool released);

  const Handle thread_;
  Loop* asleep_ = nullptr;  // It is owed a wake(), which is kept back until the lock is free.
  const ObjectWaiter* starving_ = nullptr;
};

}  // namespace mw
