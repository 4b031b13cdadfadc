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

// 0 if the caller has to look again. It takes no lock, so at any step the monitor may be deflated
// and given to another lock. An identity that is the same at the end shows that it was not.
uint32_t hash_in_monitor(ThreadRecord& self, Lock lock, MarkWord mark) {
  ObjectMonitor& monitor = g_monitors.items()[mark.monitor()];
  const ObjectMonitor::Identity seen = monitor.load_identity();
  if (!lock.load().names_monitor(monitor.handle)) {
    return 0;
  }
  if (ObjectMonitor::hash_in(seen) == 0) {
    // The owner copies a displaced hash before it frees the record, and then the offer fails.
    const MarkWord thin(shared(monitor.replaced).load());
    const uint32_t displaced = thin.is_thin() ? displaced_by(lock, thin).hash() : 0;
    monitor.offer_hash(seen, displaced != 0 ? displaced : new_hash(self));
    return 0;
  }
  if (ObjectMonitor::is_closed(monitor.load_cxq())) {
    ask_for_attention(lock);  // The deflation may have looked for a hash already.
    if (!lock.load().names_monitor(monitor.handle)) {
      return 0;
    }
  }
  return monitor.load_identity() == seen ? ObjectMonitor::hash_in(seen) : 0;
}

}  // namespace

// A thin lock's displaced word never changes, and only its owner can read it reliably. So anyone
// else inflates the lock, and so does an owner that finds no hash there.
uint32_t identity_hash(ThreadRecord& self, Lock lock) {
  BiasVeto veto(lock.word);
  for (Nap nap;;) {
    const MarkWord mark = lock.load();
    const bool own = mark.is_thin() && mark.thread() == self.id;
    if (const uint32_t hash = (own ? displaced_by(lock, mark) : mark).hash(); hash != 0) {
      return hash;
    }
    if (mark.is_marked()) {
      return 0;
    }
    if (mark.is_unlocked()) {
      static_cast<void>(lock.change(mark, mark.become(MarkWord::hashed(new_hash(self)))));
    } else if (mark.is_biased()) {
      if (!revoke(self, lock, mark, veto)) {
        static_cast<void>(lock.change(mark, mark.with_short_hash(new_hash(self))));
      }
    } else if (mark.is_thin()) {
      if (inflate(self, lock, mark) == Inflation::no_memory) {
        nap.take();
      }
    } else if (const uint32_t hash = hash_in_monitor(self, lock, mark); hash != 0) {
      return hash;
    }
  }
}

bool set_age(Lock lock, unsigned age) {
  for (MarkWord mark; !(mark = lock.load()).is_marked();) {
    if (lock.change(mark, mark.with_age(age))) {
      return true;
    }
  }
  return false;
}

}  // namespace mw
