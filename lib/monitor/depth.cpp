#include "lib/monitor/depth.hpp"

#include "lib/monitor/inflation.hpp"

namespace mw {
namespace {

// For any word but a thin one with no record. Inflation leaves a record's count where it is, since
// the monitor remembers the thin word until the owner releases the lock.
uint32_t& count_outside_word(ThreadRecord& self, Lock lock, MarkWord mark) {
  if (mark.is_inflated()) {
    ObjectMonitor& monitor = monitor_of(mark);
    mark = MarkWord(shared(monitor.replaced).load());
    if (!mark.is_thin() || mark.is_unrecorded()) {
      return monitor.recursions;
    }
  }
  return (mark.is_biased() ? self.home(lock.word) : self.records[mark.slot()]).depth;
}

}  // namespace

uint32_t depth_of(ThreadRecord& self, Lock lock) {
  const MarkWord mark = lock.load();
  return mark.is_unrecorded() ? mark.depth() : count_outside_word(self, lock, mark);
}

void set_depth(ThreadRecord& self, Lock lock, uint32_t depth) {
  MarkWord mark;
  while ((mark = lock.load()).is_unrecorded()) {
    if (lock.change(mark, mark.with_depth(depth))) {
      return;
    }
  }
  count_outside_word(self, lock, mark) = depth;
  if (depth != 0) {
    self.last_inflated = nullptr;  // Or exit_unattended() would release the lock at any depth.
  }
}

}  // namespace mw
