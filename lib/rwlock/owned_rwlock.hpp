// The read-write lock of the linked interface: an RwLock at which readers and writers take turns,
// and whose holds belong to threads.
//
// Each thread lists its holds (lib/thread/rw_holds.hpp). So an unlock by another thread is refused,
// a call that would wait for its own thread fails, and a reader may read again while a writer
// waits. A thread that holds more than it can list gets the benefit of the doubt.
#pragma once

#include "lib/rwlock/rwlock.hpp"

namespace mw {

// Zero bytes are an unlocked one. The calls return 0 or an errno value.
class OwnedRwLock {
 public:
  // False sends the caller to lock(), with `published` as for a monitor.
  [[gnu::always_inline]] bool fast_lock(ThreadRecord& self, RwMode mode, bool& published) {
    const bool locked = mode == RwMode::read ? core_.fast_read_lock(&self, published)
                                             : core_.fast_write_lock(&self, self.safepoint.tid());
    if (locked) [[likely]] {
      self.rw_holds.add(entry(mode));
    }
    return locked;
  }

  // With no deadline it only tries.
  int lock(ThreadRecord& self, RwMode mode, bool published, const Deadline* deadline);

  // For a thread that holds it.
  [[gnu::always_inline]] int unlock(ThreadRecord& self, RwMode mode) {
    self.rw_holds.remove(entry(mode));
    return core_.fast_unlock(&self, [] { return true; }) ? 0 : finish_unlock();
  }

  [[nodiscard]] bool is_latest_hold(const ThreadRecord& self, RwMode mode) const {
    return self.rw_holds.ends_with(entry(mode));
  }
  [[nodiscard]] bool is_held_by(const ThreadRecord& self, RwMode mode) const;

  // For a caller that comes after every other call, as a destructor does.
  [[nodiscard]] bool is_idle();

  [[nodiscard]] uint32_t* spare() { return &spare_; }

 private:
  [[nodiscard]] uintptr_t entry(RwMode mode) const { return RwHolds::entry(this, mode); }

  [[gnu::noinline]] int finish_unlock();
  void forget_vanished_waiters();

  RwLock core_;
  uint32_t generation_;  // Twice the fork generation of its waiters; odd while that changes.
  uint32_t spare_;       // An observer's.
};

}  // namespace mw
