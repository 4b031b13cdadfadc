// A call that wants a lock which it does not hold.
#pragma once

#include "lib/bias/bias.hpp"
#include "lib/monitor/inflation.hpp"
#include "lib/queue/seats.hpp"

namespace mw {

Glimpse glimpse(Lock lock);

// No step blocks, so a thread that parks and an event loop that does not can both drive one.
class Entrant {
 public:
  Entrant(ThreadRecord& self, Lock lock, Handle request = 0)
      : self_(self), lock_(lock), request_(request) {}

  // Takes over a waiter that a notify has put in the monitor's entry queues.
  Entrant(ThreadRecord& self, Lock lock, ObjectMonitor& monitor, ObjectWaiter& waiter)
      : self_(self), lock_(lock), request_(waiter.request), monitor_(&monitor), waiter_(&waiter) {}

  // Takes the lock if it is free, or was handed over.
  bool try_enter();

  // The same, unless policy would leave the lock to another.
  bool try_enter_politely();

  enum class Step : uint8_t {
    entered,
    queued,   // waiter() will get a permit when there is a reason to call again.
    stalled,  // It can neither enter nor be queued just now: call again after a nap.
  };
  Step enter_or_queue();

  // Leaves the queues and passes any wake-up on. True if that ended with the lock held after all.
  bool give_up();

  // Gives up for a caller that must not end with the lock. If it is in no queue, this only sees to
  // it that an exit visits the monitor.
  void withdraw();

  // Only leaves the queues: for a waiter that has entered, or that no exit relies on.
  void leave_queue();

  // The first try of a call that may block. A thread that gives way leaves it to enter().
  bool arrive();

  // Spins and parks until the lock is held, or false once the deadline has passed or the lock is
  // marked. It withdraws if a signal handler jumps out of it, or ends the thread.
  bool enter(Deadline deadline);

  [[nodiscard]] ObjectWaiter* waiter() const { return waiter_; }

 private:
  bool take(MarkWord mark);
  bool take_unlocked(MarkWord mark);
  bool take_vacant(MarkWord mark);
  [[nodiscard]] bool gives_way() const;
  bool spin(bool patient);
  bool try_after_waking(bool patient);
  [[nodiscard]] bool defers(MarkWord mark) const;
  [[nodiscard]] bool stands_back(MarkWord mark) const;
  bool join_queue();
  bool ask_to_be_woken();
  bool leave_queue_unless_granted();
  bool ask_for_exit();
  bool wait(Deadline deadline);
  static void clean_up(void* entrant);

  ThreadRecord& self_;
  const Lock lock_;
  BiasVeto veto_{lock_.word};
  Seating seating_{lock_.word};
  const Handle request_;  // What a waiter that it makes is marked with.
  ObjectMonitor* monitor_ = nullptr;
  ObjectWaiter* waiter_ = nullptr;  // Null until it is in the monitor's queues.
  events::Blocked* blocked_ = nullptr;
  bool minds_nodes_ = false;
  bool means_to_park_ = false;  // It takes the lock only if that falls idle.
};

}  // namespace mw
