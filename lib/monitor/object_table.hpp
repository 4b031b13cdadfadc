// Monitors for objects that have none, found by the object's address.
#pragma once

#include "lib/monitor/lock.hpp"

namespace mw {

struct alignas(kCacheLine) ObjectEntry : Pooled {
  uint64_t word;       // An ordinary monitor.
  uintptr_t object;    // Whose it is, or 0.
  uint64_t state;      // See object_table.cpp.
  Handle children[2];  // Each is set once.
};

using ObjectEntryPool = Pool<ObjectEntry, Handle{1} << 28>;
extern ObjectEntryPool g_object_entries;

// Finds the object's monitor. It stays the object's for as long as anyone is attached to it or it
// is in use. Returns 0, ENOMEM, or EAGAIN for too many attachments. Waits for no other thread.
int attach_object(uintptr_t object, uint64_t*& word);

// Returns 0, EINVAL if the lock is none of the table's, or EPERM if nobody is attached to it.
int detach_object(Lock lock);

}  // namespace mw
