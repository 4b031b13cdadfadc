#include "lib/rwlock/owned_rwlock.hpp"

#include <cerrno>

#include "futex/fork.hpp"
#include "futex/spin.hpp"

namespace mw {

// A call that would wait for its own thread still tries, in case the list is out of date.
int OwnedRwLock::lock(ThreadRecord& self, RwMode mode, bool published, const Deadline* deadline) {
  forget_vanished_waiters();
  RwHolds& holds = self.rw_holds;
  const bool reads = holds.lists(entry(RwMode::read));
  const bool is_futile = deadline != nullptr &&
                         (holds.lists(entry(RwMode::write)) || (reads && mode == RwMode::write));
  const Deadline* limit = is_futile ? nullptr : deadline;

  const int error = mode == RwMode::write ? core_.write_lock(Preference::turns, limit)
                    : reads || holds.unlisted != 0
                        ? core_.read_lock_out_of_turn(published, limit)
                        : core_.read_lock(Preference::turns, published, limit);
  if (error == 0) {
    holds.add(entry(mode));
  }
  return is_futile && error == EBUSY ? EDEADLK : error;
}

int OwnedRwLock::finish_unlock() {
  forget_vanished_waiters();
  return core_.unlock(Preference::turns);
}

bool OwnedRwLock::is_held_by(const ThreadRecord& self, RwMode mode) const {
  const RwWord word = core_.word();
  return (self.rw_holds.lists(entry(mode)) || self.rw_holds.unlisted != 0) &&
         (mode == RwMode::write ? word.has(RwWord::kWriter) : word.may_be_read());
}

bool OwnedRwLock::is_idle() {
  forget_vanished_waiters();
  return core_.is_idle();
}

// Waiters that a fork has left behind would keep their turns for ever. Every call comes here before
// it waits, so the first in a new generation knows that all the waiters are of that kind. Others
// wait while it forgets them. A new lock has had no waiters, so there nobody waits.
void OwnedRwLock::forget_vanished_waiters() {
  const uint32_t current = fork_generation() << 1;
  Nap nap;
  for (uint32_t seen = 0; (seen = shared(generation_).load()) != current;) {
    if (seen == 0) {
      cas(generation_, 0, current);
    } else if (seen == current + 1) {
      nap.take();
    } else if (cas(generation_, seen, current + 1)) {
      core_.forget_waiters();
      shared(generation_).store(current);
    }
  }
}

}  // namespace mw
