// What can be done to a monitor that nobody uses: destroy it, move it, or forward it.
#pragma once

#include "lib/monitor/lock.hpp"

namespace mw {

// Neither held, nor waited on, nor being entered, nor marked. Exact if the last exit happened
// before the call. Looking revokes nothing, and waits for nobody.
bool is_idle(Lock lock);

// Makes an idle or a marked lock zero bytes that own nothing. False if it is in use.
bool reset(Lock lock);

// These give an idle lock's hash and age to `to`. They return 0, EBUSY if a lock is in use, or
// ESTALE if `from` is marked.

// Leaves `from` as reset() does. `to` has to be idle or marked.
int move(Lock from, Lock to);

// Leaves `from` marked. Nobody else may know of `to` yet, and it may hold anything.
int forward(Lock from, Lock to);

}  // namespace mw
