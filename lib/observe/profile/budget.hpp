// Decides which events get their stack unwound, which takes microseconds where counting them takes
// nanoseconds.
#pragma once

#include <algorithm>

#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

// Time spent is paid back by time that passes. Every access is relaxed: a lost update is one
// sample too many.
class alignas(kCacheLine) Budget {
 public:
  // A lock that has had no sample lately may run up more debt, so hot locks do not starve it.
  [[nodiscard]] bool allows(Key lock, Nanos now) const {
    const Nanos paid_at = shared(paid_at_).load(kRelaxed);
    return paid_at <= now + kUsualDebt ||
           (paid_at <= now + kLargestDebt &&
            shared(last_sample_[slot_of(lock)]).load(kRelaxed) + kLately <= now);
  }

  void spend(Key lock, Nanos start, Nanos end) {
    const Nanos cost = std::min(end - start, kHighestCost);
    shared(paid_at_).store(std::max(shared(paid_at_).load(kRelaxed), start) + cost * kPayback,
                           kRelaxed);
    shared(last_sample_[slot_of(lock)]).store(end, kRelaxed);
  }

 private:
  // A thousandth of one CPU: about 100 stacks a second, as one takes 10 us with cold caches.
  static constexpr int kPayback = 1000;
  static constexpr Nanos kUsualDebt = 250 * kMillisecond;
  static constexpr Nanos kLargestDebt = 2000 * kMillisecond;
  static constexpr Nanos kLately = 100 * kMillisecond;
  static constexpr Nanos kHighestCost = 20 * kMicrosecond;  // More was a page fault or preemption.
  static constexpr int kSlotBits = 9;

  static size_t slot_of(Key lock) { return lock >> (64 - kSlotBits); }

  Nanos paid_at_ = 0;
  std::array<Nanos, 1 << kSlotBits> last_sample_{};
};

}  // namespace mw::profile
