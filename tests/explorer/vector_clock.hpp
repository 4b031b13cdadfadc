// What comes before some point, in an order that agrees with each thread's program.
#pragma once

#include <algorithm>
#include <array>

#include "tests/explorer/scheduler.hpp"

namespace mw::sim {

struct Moment {
  int thread;
  uint32_t time;  // Never 0.
};

class VectorClock {
 public:
  [[nodiscard]] Moment latest(int thread) const { return {thread, times_[thread]}; }
  [[nodiscard]] bool has(Moment moment) const { return moment.time <= times_[moment.thread]; }

  void tick(int thread) { ++times_[thread]; }
  void join(const VectorClock& other) {
    std::ranges::transform(times_, other.times_, times_.begin(), std::ranges::max);
  }

  bool operator==(const VectorClock&) const = default;

 private:
  std::array<uint32_t, kMaxThreads> times_{};
};

}  // namespace mw::sim
