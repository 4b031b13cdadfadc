// When a bias is granted, and how it is revoked.
#pragma once

#include "lib/thread/thread_record.hpp"

namespace mw {

// Whether the options, the kernel and the time budget allow one more bias.
bool bias_is_allowed();

// The same for a lock with this word, which the thread has earned.
bool may_bias(const ThreadRecord& self, MarkWord mark);

// Takes the time since `start` out of the budget for handshakes.
void charge_handshake(Nanos start);

// The unlocked word with which `thread` begins a new streak on this lock.
MarkWord new_streak(const ThreadRecord& self, ThreadId thread, MarkWord mark);

// Tries to end the bias that `mark` shows: a held lock becomes thin, an idle one unlocked. The
// caller then looks at the word again. False if the owner is halfway through an exit, so that the
// lock counts as held and cannot be converted.
bool revoke(ThreadRecord& self, Lock lock, MarkWord mark);

}  // namespace mw
