#include "tests/explorer/races.hpp"

#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

bool conflict(const Touch& one, const Touch& other) {
  return (one.bytes & other.bytes) != 0 && (one.writes || other.writes) &&
         (one.is_plain || other.is_plain);
}

bool are_alike(const Touch& one, const Touch& other) {
  return one.moment.thread == other.moment.thread && one.bytes == other.bytes &&
         one.writes == other.writes && one.is_plain == other.is_plain;
}

}  // namespace

void RaceDetector::check(const Touch& touch, const VectorClock& happened) {
  Touch* last = nullptr;
  for (Touch& earlier : touches_) {
    if (conflict(earlier, touch) && !happened.has(earlier.moment)) {
      world::fail("data race between " + source_of(earlier.site) + " and " + source_of(touch.site));
    }
    last = are_alike(earlier, touch) ? &earlier : last;
  }
  (last != nullptr ? *last : touches_.emplace_back()) = touch;
}

}  // namespace mw::sim
