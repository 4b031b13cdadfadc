// A thread's note that it holds a monitor, or reads a biased read-write lock.
//
// Under a bias the note is all that there is to the hold. To leave, the thread must check that the
// bias stands and then clear the note, and a revoker can come between the two. So the thread first
// marks the note as *leaving*. A revoker that finds the mark cannot tell what the check will say,
// and waits. Only this file and fast_path.h know how the mark is made.
#pragma once

#include <markword/internal/fast_path.h>

#include "arch/port.hpp"

namespace mw {

using LockRecord = mw_internal_lock_record;

// Set in the name of a lock if the record stands for a read hold.
inline constexpr uintptr_t kReading = 2;

struct Note {
  uintptr_t lock;  // 0 if the record is free.
  bool leaving;
};

// For any thread. Pairs with the store that last freed the record, and so acquires that exit.
inline Note read_note(const LockRecord& record) {
  const uintptr_t object = shared(record.object).load();
  return {object & ~MW_INTERNAL_LEAVING, (object & MW_INTERNAL_LEAVING) != 0};
}

// The rest are for the record's own thread.

inline void free_record(LockRecord& record) {
  record.thin = 0;
  record.depth = 0;
  shared(record.object).store(0, kRelease);  // Pairs with read_note().
}

// False, with the record as it was, if the bias is gone. The revoker's handshake orders the mark
// before the check.
template <class Check>
[[gnu::always_inline]] inline bool leave_by_bias(LockRecord& record, uintptr_t lock, Check stands) {
  shared(record.object).store(lock | MW_INTERNAL_LEAVING, kRelaxed);
  MW_INTERNAL_COMPILER_BARRIER();
  if (!stands()) [[unlikely]] {
    shared(record.object).store(lock, kRelaxed);
    return false;
  }
  shared(record.object).store(0, kRelease);  // Pairs with read_note().
  return true;
}

}  // namespace mw
