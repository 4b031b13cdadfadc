// Load buffering: other threads see a relaxed store before its thread's earlier loads have their
// values. No history can show that, since the store has yet to run. So it is *promised*.
//
// Now and then, before a relaxed load, the real process forks twice and waits. In the first copy
// the thread runs on alone, up to its next acquire, and reports one of the relaxed stores that it
// makes. The second copy makes that store at once, and lets the other threads run. Then the thread
// runs on alone again. If it comes to the same store, the promise is kept and the round is played
// out. If not, that copy ends, and nothing that happened in it counts.
#pragma once

#include "tests/explorer/memory.hpp"

namespace mw::sim {

// Chooses whether this round makes a promise. None makes two.
void reset_promises();

// Each access comes here first, with the order that it really has. A store is `movable` if it is
// relaxed and in shared memory. True if it is the promised one, and so has been made already.
void before_load(const Access& access);
bool before_store(const Access& access, uint64_t value, bool movable);
void before_other_access(const Access& access);

// Whether the running thread is looking for a store to promise, or for the one that it has.
bool runs_alone();

// Ends a copy of the process that has no kept promise.
void discard_speculation();

// Ends any copy, once its round is over.
void end_speculation();

}  // namespace mw::sim
