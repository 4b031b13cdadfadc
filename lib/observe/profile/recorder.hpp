// Writes the waits of this process into the profile of `markword record`.
//
// Every wait is timed and counted. Stacks are unwound for a sample, at moments when no other thread
// is kept waiting by it: by a waiter before it has the lock, and by a holder after its release.
//
// Once it has started, the recorder calls nothing that the program can replace, and makes no system
// call but futex: the program may have entered a sandbox since.
#pragma once

#include "arch/port.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::profile {

// Takes the value of kVariable. If the file is no use, says so on stderr. An empty value turns
// nothing on.
void start_recording(const char* variable);

[[gnu::visibility("hidden")]] extern bool g_recording;

// Nothing below may be called unless this is true. Acquires the set-up by start_recording().
inline bool is_recording() { return shared(g_recording).load(kAcquire); }

// Kept by value, so that a longjmp out of a wait leaves no pointer to a dead frame.
struct OpenWait {
  const void* object = nullptr;  // Null for no wait.
  Wait wait{};
  uint32_t fork_generation = 0;
  bool idle = false;
  bool parked = false;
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

}  // namespace mw::profile
