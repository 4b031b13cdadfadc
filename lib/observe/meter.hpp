// Counts acquisitions and times holds while a profile is recorded, from a sample.
//
// The fast paths have no hook for it. They test a lock's alignment anyway, and they test it against
// their thread's `detour`, in which a recording sets every bit. A call that fails that test counts
// down, and goes on along the fast path with its bias, unless the count has run out. Then it is a
// sample, and stands for all the thread's acquisitions since the one before.
//
// A thread that locks seldom has every acquisition sampled. One that locks often gets a longer
// period, so that samples take about a thousandth of its time.
#pragma once

#include "lib/observe/observer.hpp"

namespace mw::meter {

// For an acquisition whose count has run out. False if it is no sample, as nothing is recorded.
bool before_sample(ThreadRecord& self, Subject lock) MW_PRIVATE_EXPORT("before_sample");

// If it has succeeded. The hold is timed unless the thread had the lock already.
void after_sample(Subject lock, bool is_outermost) MW_PRIVATE_EXPORT("after_sample");

// Every release has to come here after a sample, until this is false. Null for one that leaves the
// lock held.
bool before_release(const void* object) MW_PRIVATE_EXPORT("meter_release");

// Whether that is still so, for the runtime's own calls.
extern constinit thread_local uint32_t t_releases_to_watch;
inline bool is_timing() { return t_releases_to_watch != 0; }

// Programs inline a monitor's fast paths, which have no detour. So while a profile is recorded, a
// thread does without them.
void choose_monitor_paths();

}  // namespace mw::meter
