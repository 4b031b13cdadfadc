// Finds data races, by C++'s rules, among the accesses to eight aligned bytes.
#pragma once

#include <vector>

#include "tests/explorer/vector_clock.hpp"

namespace mw::sim {

struct Touch {
  Moment moment;
  const void* site;
  uint8_t bytes;  // A bit for each.
  bool writes;
  bool is_plain;
};

class RaceDetector {
 public:
  // Fails the round if the touch conflicts with one that has not `happened` before it.
  void check(const Touch& touch, const VectorClock& happened);

 private:
  std::vector<Touch> touches_;  // Each thread's last of each kind.
};

}  // namespace mw::sim
