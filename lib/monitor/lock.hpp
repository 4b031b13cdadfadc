// Entering and leaving a monitor in any state.
#pragma once

#include "futex/deadline.hpp"
#include "lib/monitor/mark_word.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

// A lock that the calling thread was given the address of.
struct Lock {
  uint64_t* word;

  [[nodiscard]] MarkWord load() const { return MarkWord(shared(*word).load()); }
  [[nodiscard]] bool change(MarkWord from, MarkWord to) const {
    check_move(from, to);
    return mw_internal_cas(word, from.bits(), to.bits());
  }

  [[nodiscard]] uintptr_t name() const { return reinterpret_cast<uintptr_t>(word); }
};

// These finish what the fast path began, and return 0 or an errno value. `published` says that
// mw_internal_fast_enter left the caller's home record naming the lock.
int enter_slow(Lock lock, bool published, Deadline deadline);
int try_enter_slow(Lock lock, bool published);
int exit_slow(Lock lock);

bool holds(const ThreadRecord& self, Lock lock);

// For the holder: whether it has entered more than once.
bool is_reentered(void* monitor);

// Neither held, nor waited on, nor being entered. Exact if the last exit happened before the call.
// Looking revokes nothing.
bool is_idle(Lock lock);

// Makes an idle lock zero bytes that own nothing. False, with nothing changed, if it is not idle.
bool reset(Lock lock);

}  // namespace mw
