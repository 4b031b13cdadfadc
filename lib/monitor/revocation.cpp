#include "lib/monitor/revocation.hpp"

#include "lib/policy/bias.hpp"

namespace mw {

MarkWord new_streak(ThreadId thread, MarkWord mark) {
  return mark.become(
      MarkWord::unlocked(thread, policy::streak_for_bias(mark.penalty(), /*first_use=*/false)));
}

MarkWord unlocked_after(ThreadId thread, MarkWord mark) {
  return mark.hash() != 0 ? mark.become(MarkWord::hashed(mark.hash())) : new_streak(thread, mark);
}

// A bias that has a hash has had its handshake.
bool revoke(ThreadRecord& self, Lock lock, MarkWord mark, BiasVeto& veto) {
  veto.raise();
  ThreadRecord* owner = favoured_by(mark.token());
  MarkWord next = mark;
  Note note{};
  if (owner != nullptr) {
    if (owner != &self && !mark.is_hashed_bias() &&
        end_biases(*owner, mark.token(), lock.word, LockType::monitor)) {
      next = next.with_penalty(policy::raised_penalty(next.penalty()));
    }
    note = read_note(owner->home(lock.word));
  }
  const bool held = note.lock == lock.name();
  // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): only an owner records anything.
  if (held && note.leaving && !owner->has_vanished()) {
    return false;
  }
  next = held ? next.converted(mw_internal_home_slot(lock.word)) : unlocked_after(self.id, next);
  static_cast<void>(lock.change(mark, next));
  return true;
}

}  // namespace mw
