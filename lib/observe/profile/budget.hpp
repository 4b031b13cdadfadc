// Decides which events get their stack unwound, which takes microseconds where counting them takes
// nanoseconds.
#pragma once

#include <array>

#include "lib/base/time_budget.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

class SampleBudget {
 public:
  // A lock that has had no sample lately may run up more debt, so hot locks do not starve it.
  [[nodiscard]] bool allows(Key lock, Nanos now) const {
    return time_.allows_with_debt(now, kUsualDebt) ||
           (time_.allows_with_debt(now, kLargestDebt) &&
            load_hint(last_sample_[slot_of(lock)]) + kLately <= now);
  }

  void spend(Key lock, Nanos start, Nanos end) {
    time_.charge(start, end);
    store_hint(last_sample_[slot_of(lock)], end);
  }

 private:
  static constexpr Nanos kUsualDebt = 250 * kMillisecond;
  static constexpr Nanos kLargestDebt = 2000 * kMillisecond;
  static constexpr Nanos kLately = 100 * kMillisecond;
  static constexpr int kSlotBits = 8;

  static size_t slot_of(Key lock) { return lock >> (64 - kSlotBits); }

  // A thousandth of one CPU: about 100 stacks a second, as one takes 10 us with cold caches.
  TimeBudget time_{{.ratio = 1000, .savings = 0, .longest = 20 * kMicrosecond}};
  std::array<Nanos, 1 << kSlotBits> last_sample_{};
};

}  // namespace mw::profile
