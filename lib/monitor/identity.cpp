#include "lib/monitor/identity.hpp"

#include "futex/spin.hpp"
#include "lib/monitor/inflation.hpp"
#include "lib/monitor/revocation.hpp"

namespace mw {
namespace {

// Every bit of the thread and of its count reaches every bit of the result.
uint32_t new_hash(ThreadRecord& self) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t mixed = uint64_t{self.id} << 32 | self.hashes_made++;
  for (int round = 0; round < 3; ++round) {
    mixed = (mixed ^ mixed >> 32) * kOddMultiplier;
  }
  return std::max(static_cast<uint32_t>(mixed >> 32), 1U);
}

// 0 if the monitor has left the word.
uint32_t hash_in_monitor(ThreadRecord& self, Lock lock, MarkWord mark) {
  const MonitorGuard monitor(lock, mark);
  if (!monitor) {
    return 0;
  }
  copy_displaced(lock, *monitor);
  if (!MarkWord(monitor->header).is_hashed()) {
    monitor->header = MarkWord::hashed(new_hash(self)).bits();
  }
  return MarkWord(monitor->header).hash();
}

}  // namespace

// A thin lock's displaced word never changes, and only its owner can read it reliably. So anyone
// else inflates the lock, and so does an owner that finds no hash there.
uint32_t identity_hash(ThreadRecord& self, Lock lock) {
  BiasVeto veto(lock.word);
  for (Nap nap;;) {
    const MarkWord mark = lock.load();
    const bool own = mark.is_thin() && mark.thread() == self.id;
    if (const MarkWord header = own ? displaced_by(lock, mark) : mark; header.is_hashed()) {
      return header.hash();
    }
    bool stalled = true;
    if (mark.is_unlocked()) {
      stalled = !lock.change(mark, mark.become(MarkWord::hashed(new_hash(self))));
    } else if (mark.is_biased()) {
      stalled = !revoke(self, lock, mark, veto);
    } else if (mark.is_thin()) {
      stalled = inflate(self, lock, mark) == Inflation::no_memory;
    } else if (const uint32_t hash = hash_in_monitor(self, lock, mark); hash != 0) {
      return hash;
    }
    if (stalled) {
      nap.take();
    }
  }
}

void set_age(Lock lock, unsigned age) {
  for (MarkWord mark = lock.load(); !lock.change(mark, mark.with_age(age));) {
    mark = lock.load();
  }
}

}  // namespace mw
