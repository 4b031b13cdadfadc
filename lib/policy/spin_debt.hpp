// How long a contender spins. A lock runs up a step of debt with each spin that fails, which halves
// the next one, and pays a step off with each that succeeds.
#pragma once

#include "futex/spin.hpp"

namespace mw {

inline constexpr int kMaxSpinDebt = 7;

// For a mutex or a monitor.
inline Spinner entry_spinner(int debt) {
  constexpr Nanos kLongestSpin = 64 * kMicrosecond;
  constexpr Nanos kFirstDelay = 100;
  constexpr Nanos kLongestDelay = 8 * kMicrosecond;
  return {kLongestSpin >> debt, kFirstDelay, kLongestDelay};
}

// One spin on a lock that keeps its debt in a byte. Any value there is harmless.
class SpinDebt {
 public:
  explicit SpinDebt(uint8_t& debt)
      : debt_(debt), steps_(shared(debt).load(kRelaxed) & kMaxSpinDebt) {}

  [[nodiscard]] int steps() const { return steps_; }

  // Returns its argument.
  [[nodiscard]] bool ends_with(bool succeeded) const {
    if (const int next = std::clamp(steps_ + (succeeded ? -1 : 1), 0, kMaxSpinDebt);
        next != steps_) {
      shared(debt_).store(next, kRelaxed);
    }
    return succeeded;
  }

 private:
  uint8_t& debt_;
  int steps_;
};

}  // namespace mw
