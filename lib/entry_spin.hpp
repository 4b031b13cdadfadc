// When a spinning contender tries its lock, and when it stops.
//
// A lock is *in a run* while some thread takes it again the moment that it has left it. Breaking
// into a run gains nothing: the lock is no busier, and its cache line and its data move. So a
// contender lets a run go on for a while, and then has one of its own.
#pragma once

#include "futex/spin.hpp"
#include "lib/lock.hpp"

namespace mw {

// Watches a lock that was seen free, as `mark`. True if somebody takes it within that time.
bool is_taken_within(Nanos time, Lock lock, MarkWord mark);

class EntrySpin {
 public:
  EntrySpin(Lock lock, bool is_queued);

  // Returns when the lock is worth a try, or false when it is time to park.
  bool await_chance();

  // Whether it ended because the lock is held for too long.
  [[nodiscard]] bool was_in_vain() const { return in_vain_; }

 private:
  [[nodiscard]] bool is_in_a_run(MarkWord mark) const;
  void let_run_go_on();

  const Lock lock_;
  const bool is_queued_;
  Spinner spinner_;
  bool has_been_patient_ = false;
  bool in_vain_ = false;
};

}  // namespace mw
