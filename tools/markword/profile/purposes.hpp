// Tells idleness from contention among the waits on semaphores and futexes, which serve as both.
//
// The recorder takes them all for contention. A futex is judged by the library that its waiters'
// stacks name. Without one, it is a lock if it is only waited on as locks are, or if its threads
// take turns: most of its wake-ups came from threads that have waited for it too. A semaphore is
// a lock if most of the waiting was ended by threads that had taken it.
#pragma once

#include "tools/markword/profile/names.hpp"

namespace mw::profile {

class Purposes {
 public:
  // Gives the profile's idle waits that role, and forgets those that had not ended.
  Purposes(Profile& profile, Names& names);

  // "mutex", "GMutex", "GCond"
  [[nodiscard]] std::string_view kind_of(const LockEntry& lock, Role role) const;

 private:
  // A thread that sleeps on a word of its own does so for either purpose.
  struct Kinds {
    std::string_view as_lock;
    std::string_view as_idle;
  };

  std::map<LockIdentity, Kinds> kinds_;
};

}  // namespace mw::profile
