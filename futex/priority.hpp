// What the scheduler thinks of the calling thread.
#pragma once

#include <cstdint>

namespace mw {

// For a thread that is about to sleep on this object: its real-time priority, or 0. Under a filter,
// the last that was known.
uint8_t read_priority(const void* object);

// False until a real-time thread has slept on the object, or on one with the same hash. Until then
// its queues are not searched by priority.
bool priorities_matter(const void* object);

// False until a real-time thread has slept or spun on any object.
bool has_real_time_waiters();

// True under SCHED_DEADLINE too, which has no priority.
bool has_real_time_policy();

}  // namespace mw
