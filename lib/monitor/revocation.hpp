// How a monitor's bias is earned and revoked.
#pragma once

#include "lib/bias/bias.hpp"
#include "lib/monitor/lock.hpp"

namespace mw {

// For a thread that has completed the streak in `mark`, or would renew its bias.
inline bool may_bias(Token token, Lock lock, MarkWord mark) {
  return may_bias(token, lock.word, /*first_use=*/mark.thread() == MarkWord::kNobody);
}

// The unlocked word with which `thread` begins a new streak on this lock.
MarkWord new_streak(ThreadId thread, MarkWord mark);

// The unlocked word that follows a biased or converted one: its hash, or else a new streak.
MarkWord unlocked_after(ThreadId thread, MarkWord mark);

// Makes a lock thin that is biased to the caller, who holds it. False if the word has changed.
inline bool give_up_bias(Lock lock, MarkWord mark) {
  return lock.change(mark, mark.converted(mw_internal_home_slot(lock.word)));
}

// Tries to end the bias that `mark` shows: a held lock becomes thin, an idle one unlocked. The
// caller then looks at the word again, and keeps the veto until it has what it came for. False if
// the owner is halfway through an exit, so that the lock counts as held and cannot be converted.
bool revoke(ThreadRecord& self, Lock lock, MarkWord mark, BiasVeto& veto);

}  // namespace mw
