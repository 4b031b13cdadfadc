// Keeps a lock that many CPUs want from drowning in its contenders. All of this is advice, and none
// of it applies on a few CPUs.
//
// A thread needs one of the lock's few *seats* in order to spin. One more spinner would only take
// the lock's cache line from the owner, so a thread that gets no seat is *turned away*, and parks.
//
// That shows that the lock has all the takers that it can serve. A waiter that is woken soon after
// would only push another thread out, so it lets those have their turn first, unless the lock falls
// idle. As with runs, only a thread that keeps coming back itself is so patient: its *pace* says
// so.
#pragma once

#include "futex/lease.hpp"
#include "lib/queue/runs.hpp"

namespace mw {

using policy::Standing;

// One call's part in this.
class Seating {
 public:
  explicit Seating(const void* lock) : lock_(lock) {}

  // The call has found the lock taken; and it has got the lock after waiting.
  void arrive();
  static void note_entry();

  // Such a thread is quicker alone than taking turns. It gives way to those that are parked.
  [[nodiscard]] bool is_rapid() const { return pace_ == policy::Pace::rapid; }

  // Whether the caller may spin, for as long as it keeps `seat`.
  bool take_seat(Lease& seat, Standing standing);

  // If so, it should not stay to watch the lock for any other reason either.
  [[nodiscard]] bool found_no_seat() const { return found_no_seat_; }

  void note_turned_away() const;

  // For a waiter that has been woken. `is_granted` tells if the lock has been handed to it.
  void await_turn(const Watchable auto& lock, auto is_granted) {
    const Nanos rest = rest_of_turn();
    if (Lease seat; rest != 0 && take_seat(seat, Standing::woken)) {
      for (Spinner spinner = policy::patient_spinner(rest);
           !is_granted() && !has_fallen_idle(lock) && spinner.pause();) {
      }
    }
  }

  static bool has_fallen_idle(const Watchable auto& lock) {
    const Glimpse first = glimpse(lock);
    return first.free ? stays_idle(lock, first.trace) : first.owner_is_parked();
  }

 private:
  [[nodiscard]] Nanos rest_of_turn() const;

  const void* lock_;
  policy::Pace pace_ = policy::Pace::occasional;
  bool found_no_seat_ = false;
};

}  // namespace mw
