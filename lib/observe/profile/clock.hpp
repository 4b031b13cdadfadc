// CLOCK_MONOTONIC for one thread. The end of a wait is read with the lock held, up to a million
// times a second, so between readings of the real clock this one follows the CPU's counter.
#pragma once

#include <ctime>

#include "arch/port.hpp"

namespace mw::profile {

class Clock {
 public:
  static Nanos exact() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
  }

  // Can step back by a few nanoseconds.
  Nanos now() {
    const Nanos rough = Port::now() - rough_at_;
    return rough < kTrusted && rate_ != 0 ? exact_at_ + rough * rate_ / kUnitRate : synchronize();
  }

 private:
  static constexpr Nanos kTrusted = 100 * kMicrosecond;
  static constexpr uint64_t kUnitRate = 1 << 16;

  [[gnu::noinline]] Nanos synchronize() {
    const Nanos rough = Port::now();
    const Nanos time = exact();
    const Nanos interval = rough - rough_at_;
    const bool undisturbed = Port::now() - rough < kMicrosecond;
    if (undisturbed && interval >= kTrusted) {
      // Over a long interval the machine may have been suspended.
      rate_ = interval < 100 * kTrusted ? (time - exact_at_) * kUnitRate / interval : 0;
      rough_at_ = rough;
      exact_at_ = time;
    }
    return time;
  }

  Nanos rough_at_ = 0;
  Nanos exact_at_ = 0;
  uint64_t rate_ = 0;  // 0 while it is unknown.
};

}  // namespace mw::profile
