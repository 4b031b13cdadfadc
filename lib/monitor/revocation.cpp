#include "lib/monitor/revocation.hpp"

#include "lib/policy/bias.hpp"

namespace mw {

MarkWord new_streak(ThreadId thread, MarkWord mark) {
  return mark.become(
      MarkWord::unlocked(thread, policy::streak_for_bias(mark.penalty(), /*first_use=*/false)));
}

bool revoke(ThreadRecord& self, Lock lock, MarkWord mark, BiasVeto& veto) {
  veto.raise();
  ThreadRecord* owner = favoured_by(mark.token());
  MarkWord next = mark;
  Note note{};
  if (owner != nullptr) {
    if (owner != &self && end_biases(*owner, mark.token(), lock.word, LockType::monitor)) {
      next = next.with_penalty(policy::raised_penalty(next.penalty()));
    }
    note = read_note(owner->home(lock.word));
  }
  const bool held = note.lock == lock.name();
  // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): only an owner records anything.
  if (held && note.leaving && !owner->has_vanished()) {
    return false;
  }
  next = held ? next.become(MarkWord::converted(mark.thread(), mw_internal_home_slot(lock.word)))
              : new_streak(self.id, next);
  static_cast<void>(lock.change(mark, next));
  return true;
}

}  // namespace mw
