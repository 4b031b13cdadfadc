// Writes the waits of this process into a profile: a file for its whole life, or a window.
//
// Every wait is timed and counted. Stacks are unwound for a sample, at moments when no other thread
// is kept waiting by it: by a waiter before it has the lock, and by a holder after its release.
//
// Once it has started, the recorder calls nothing that the program can replace, and needs no system
// call but futex: the program may have entered a sandbox since.
#pragma once

#include "arch/port.hpp"
#include "lib/base/private_export.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::profile {

// For start-up. If the file that the environment names is no use, says so on stderr. With no
// file it allows windows, under so many seccomp filters.
void start_recorder(char* const* environment, uint64_t filters);

extern bool g_recording MW_PRIVATE_EXPORT("recording");

// The calls below are for when this has been true. It can change at any time. Acquires the set-up
// by start_recorder().
inline bool is_recording() { return shared(g_recording).load(kAcquire); }

// Kept by value, so that a longjmp out of a wait leaves no pointer to a dead frame.
struct OpenWait {
  const void* object = nullptr;  // Null for no wait.
  Wait wait{};
  Nanos parked_ns = 0;  // When it first parked, if it has.
  uint32_t session = 0;
  LockType type{};
  bool idle = false;
  bool ends_simply = false;  // It has no stack, has not parked, and interrupts no other.
};

// Returns the wait that this one interrupts, if any, which end_wait() resumes.
OpenWait begin_wait(const void* object, LockType type, Role role);
void before_park();
void end_wait(const OpenWait& outer);

// A hint: whether some thread is parked for this object.
bool has_waiters(const void* object);

// The waiting that the caller has caused. Asked before the release, as the next holder asks too.
Nanos take_blame(const void* object);
void after_release(const void* object, LockType type, Nanos blame);

void after_revocation(const void* object, LockType type);

// A lock has been made, by the call that returns to `caller`, or with null it has been destroyed.
void note_lifetime(const void* object, const void* caller) MW_PRIVATE_EXPORT("note_lifetime");

// For meter.hpp: before a sampled acquisition, after it, and at the end of its hold. It stands
// for `count` of them.
void note_use(const void* object, LockType type);
void add_acquisitions(const void* object, LockType type, uint32_t count);
void add_hold(const void* object, LockType type, Nanos duration, uint32_t count);

}  // namespace mw::profile
