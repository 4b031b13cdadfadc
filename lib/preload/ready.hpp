// Lets a fast path ask two things with one load: whether the locks are ours, and for the record of
// its thread.
#pragma once

#include "lib/preload/glibc.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

// Null unless the locks are ours, and until the thread's first call.
inline constinit thread_local ThreadRecord* t_ready = nullptr;

// The same for an unlock, and null also while a hold is being timed: see metered.hpp.
inline constinit thread_local ThreadRecord* t_ready_to_unlock = nullptr;

inline constinit thread_local bool t_never_ready = false;

// Keeps the thread off the fast paths for good, and so from using any bias.
inline void never_be_ready() {
  t_never_ready = true;
  t_ready = nullptr;
  t_ready_to_unlock = nullptr;
}

// For a slow path. Whether the locks are ours.
inline bool get_ready() {
  const bool replaced = glibc::is_replaced();
  if (replaced && t_ready == nullptr && !t_never_ready) {
    t_ready = record_for_inlined_paths();
  }
  return replaced;
}

}  // namespace mw
