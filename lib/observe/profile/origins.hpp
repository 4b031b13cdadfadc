// The origin of a lock is the stack that made it, or else the first that was seen to use it. Locks
// of one origin are a class. A program may make millions, so the unwinding has a budget.
#pragma once

#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

// The caller is making this lock, in the call that returns to `caller`.
void note_maker(const void* lock, const void* caller);

void find_origin(LockEntry& lock);

// The caller is about to use this lock, which may be 0.
inline void note_user(Ref lock) {
  if (lock != 0 && load_hint(g_arena.at<LockEntry>(lock).origin) == 0) [[unlikely]] {
    find_origin(g_arena.at<LockEntry>(lock));
  }
}

}  // namespace mw::profile
