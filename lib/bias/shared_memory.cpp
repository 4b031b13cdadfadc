#include "lib/bias/shared_memory.hpp"

#include <sys/auxv.h>

#include <algorithm>

#include "arch/port.hpp"
#include "lib/base/address.hpp"

namespace mw {
namespace {

// It only ever grows, so it needs no lock. It is empty while `last` is 0.
struct Range {
  uintptr_t first;
  uintptr_t last;

  [[nodiscard]] Range load() const { return {shared(first).load(), shared(last).load()}; }

  // How far it would have to grow to take in the other.
  [[nodiscard]] uintptr_t distance_to(Range other) const {
    return (first - std::min(first, other.first)) + (std::max(last, other.last) - last);
  }

  void take_in(Range other) {
    for (uintptr_t seen = 0; (seen = shared(first).load()) > other.first;) {
      cas(first, seen, other.first);
    }
    for (uintptr_t seen = 0; (seen = shared(last).load()) < other.last;) {
      cas(last, seen, other.last);
    }
  }
};

Range g_ranges[64];

}  // namespace

// Takes the first unused range, or else stretches the nearest.
void note_shared_memory(const void* start, size_t length) {
  const uintptr_t first = untagged(start);
  const uintptr_t last = (first + std::min(length - 1, ~first)) | (getauxval(AT_PAGESZ) - 1);
  const Range mapping{std::max<uintptr_t>(first, 1), last};
  Range* nearest = &g_ranges[0];
  for (Range& range : g_ranges) {
    if (cas(range.first, 0, mapping.first) || range.load().distance_to(mapping) == 0) {
      nearest = &range;
      break;
    }
    if (range.load().distance_to(mapping) < nearest->load().distance_to(mapping)) {
      nearest = &range;
    }
  }
  nearest->take_in(mapping);
}

bool may_be_shared(const void* address) {
  for (const Range& range : g_ranges) {
    const auto [first, last] = range.load();
    if (first == 0) {
      break;
    }
    if (first <= untagged(address) && untagged(address) <= last) {
      return true;
    }
  }
  return false;
}

}  // namespace mw
