#include "lib/monitor/depth.hpp"

#include "lib/monitor/inflation.hpp"

namespace mw {
namespace {

// Null for a thin hold that has no record. Inflation by another thread leaves the count where it
// is, since the monitor remembers the thin word until the owner releases the lock.
uint32_t* find_depth(ThreadRecord& self, Lock lock) {
  MarkWord mark = lock.load();
  if (mark.is_inflated()) {
    ObjectMonitor& monitor = monitor_of(mark);
    mark = MarkWord(shared(monitor.replaced).load());
    if (!mark.is_thin() || mark.is_unrecorded()) {
      return &monitor.recursions;
    }
  }
  if (mark.is_unrecorded()) {
    return nullptr;
  }
  return &(mark.is_biased() ? self.home(lock.word) : self.records[mark.slot()]).depth;
}

}  // namespace

uint32_t depth_of(ThreadRecord& self, Lock lock) {
  const uint32_t* depth = find_depth(self, lock);
  return depth != nullptr ? *depth : 0;
}

void set_depth(ThreadRecord& self, Lock lock, uint32_t depth) {
  if (depth == depth_of(self, lock)) {
    return;
  }
  if (find_depth(self, lock) == nullptr) {
    inflate_held(self, lock);
  }
  *find_depth(self, lock) = depth;
  self.last_inflated = nullptr;  // Or exit_unattended() would release the lock at any depth.
}

}  // namespace mw
