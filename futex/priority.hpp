// What the scheduler thinks of the calling thread.
#pragma once

#include <cstdint>

namespace mw {

// Its real-time priority, or 0. Under a filter, the last that was known.
uint8_t read_priority();

// False until read_priority() has met a real-time thread. Until then no queue is searched by
// priority.
bool priorities_matter();

// True under SCHED_DEADLINE too, which has no priority.
bool has_real_time_policy();

}  // namespace mw
