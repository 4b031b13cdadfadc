// Threads that saturate a lock take turns at it.
//
// A lock is *in a run* while a thread takes it again the moment that it has left it. Breaking into
// a run gains nothing: the lock is no busier, and it and its data move between caches.
//
// But a thread that needs the lock just once must not wait for one that polls. So patience is only
// ever returned: a contender lets a run go on for a time that grows with the last run that it was
// allowed itself.
#pragma once

#include "lib/thread/thread_record.hpp"

namespace mw {

// Watches a lock that was seen as `mark`. True if it is entered or left within that time.
bool changes_within(Nanos time, Lock lock, MarkWord mark);

bool is_in_a_run(Lock lock);

// Spins until the run ends, or the caller's patience does.
void let_run_go_on(ThreadRecord& self, Lock lock);

}  // namespace mw
