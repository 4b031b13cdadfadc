#include "lib/monitor/revocation.hpp"

namespace mw {

MarkWord new_streak(const ThreadRecord& self, ThreadId thread, MarkWord mark) {
  const auto streak = static_cast<uint32_t>(mw_internal_full_streak(&self, mark.bits()));
  return mark.become(MarkWord::unlocked(thread, streak != 0 ? streak : kShortestStreak));
}

bool revoke(ThreadRecord& self, Lock lock, MarkWord mark, BiasVeto& veto) {
  veto.raise();
  ThreadRecord* owner = favoured_by(mark.bits());
  MarkWord next = mark;
  uintptr_t recorded = 0;
  if (owner != nullptr) {
    if (owner != &self && end_biases(*owner, mark.bits(), lock.word, LockType::monitor)) {
      next = next.penalised();
    }
    recorded = shared(owner->home(lock.word).object).load();  // Acquires the owner's last exit.
  }
  // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): only an owner records anything.
  if (recorded == (lock.name() | MW_INTERNAL_LEAVING) && !owner->has_vanished()) {
    return false;
  }
  const bool held = (recorded & ~MW_INTERNAL_LEAVING) == lock.name();
  next = held ? next.become(MarkWord::converted(mark.thread(), mw_internal_home_slot(lock.word)))
              : new_streak(self, self.id, next);
  static_cast<void>(lock.change(mark, next));
  return true;
}

}  // namespace mw
