// Waiting without anyone's help: a spin with backoff, and naps.
#pragma once

#include <algorithm>

#include "arch/port.hpp"
#include "futex/futex.hpp"

namespace mw {

class Spinner {
 public:
  Spinner(Nanos budget, Nanos first_delay, Nanos longest_delay)
      : budget_(budget), delay_(first_delay), longest_delay_(longest_delay) {}

  // Waits, twice as long as last time. False, at once, if the budget is spent.
  bool pause() {
    return pause_unless([] { return false; });
  }

  // The same, cut short by something that costs nobody anything to ask.
  bool pause_unless(auto is_time) {
    if (elapsed_ >= budget_) {
      return false;
    }
    const Nanos begin = elapsed_;
    do {
      Port::pause();
      elapsed_ = rough_now() - start_;  // A clock that steps back wraps, and ends the spin.
    } while (elapsed_ - begin < delay_ && !is_time());
    delay_ = std::min(2 * delay_, longest_delay_);
    return true;
  }

  [[nodiscard]] Nanos elapsed() const { return elapsed_; }

 private:
  Nanos start_ = rough_now();
  Nanos budget_;
  Nanos elapsed_ = 0;
  Nanos delay_;
  Nanos longest_delay_;
};

// Polls for something that nobody can announce: memory to come back, or a thread to get through a
// few instructions after which it may not touch the lock. Really sleeps, so that a real-time
// thread lets that thread run.
class Nap {
 public:
  void take() {
    if (pauses_ < kPauses) {
      ++pauses_;
      Port::pause();
      return;
    }
    futex::sleep_for(length_);
    length_ = std::min(2 * length_, kMillisecond);
  }

 private:
  static constexpr int kPauses = 32;
  int pauses_ = 0;
  Nanos length_ = 16 * kMicrosecond;
};

}  // namespace mw
