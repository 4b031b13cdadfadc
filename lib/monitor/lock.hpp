// Entering and leaving a lock in any state: the one core under monitors and pthread mutexes.
#pragma once

#include "futex/deadline.hpp"
#include "lib/base/private_export.hpp"
#include "lib/monitor/mark_word.hpp"

namespace mw {

struct ThreadRecord;

enum class LockKind : uint8_t {
  normal,  // Its owner blocks on a second entry, and any thread may release it.
  recursive,
  errorcheck,
  monitor,
};

// Where a pthread_mutex_t keeps its mark word.
inline constexpr size_t kWordInMutex = 24;

// A lock that the calling thread was given the address of.
struct Lock {
  uint64_t* word;
  LockKind kind;

  [[nodiscard]] MarkWord load() const { return MarkWord(shared(*word).load()); }
  [[nodiscard]] bool change(MarkWord from, MarkWord to) const {
    return mw_internal_cas(word, from.bits(), to.bits());
  }

  [[nodiscard]] uintptr_t name() const { return reinterpret_cast<uintptr_t>(word); }

  // The address that the program knows it by.
  [[nodiscard]] const void* object() const {
    return reinterpret_cast<const char*>(word) - (kind == LockKind::monitor ? 0 : kWordInMutex);
  }
};

// These finish what the fast path began, and return 0 or an errno value. `published` says that
// mw_internal_fast_enter left the caller's home record naming the lock.
int enter_slow(Lock lock, bool published, Deadline deadline) MW_PRIVATE_EXPORT("enter");
int try_enter_slow(Lock lock, bool published) MW_PRIVATE_EXPORT("try_enter");
int exit_slow(Lock lock) MW_PRIVATE_EXPORT("exit");

bool holds(const ThreadRecord& self, Lock lock);

// Exact if the last exit happened before the call. Looking revokes nothing.
bool is_held(Lock lock) MW_PRIVATE_EXPORT("is_held");

// Neither held, nor waited on, nor being entered.
bool is_idle(Lock lock);

// Makes an idle lock zero bytes that own nothing. False, with nothing changed, if it is not idle.
bool reset(Lock lock) MW_PRIVATE_EXPORT("reset");

}  // namespace mw
