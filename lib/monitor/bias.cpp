#include "lib/monitor/bias.hpp"

#include "lib/base/options.hpp"
#include "lib/runtime/startup.hpp"

namespace mw {
namespace {

// Handshakes may take one part in kBudgetRatio of the time, and can save up for kBudgetMemory. A
// longer one than kLongestHandshake was preempted, and is not the handshake's doing.
constexpr Nanos kBudgetRatio = 100;
constexpr Nanos kBudgetMemory = 200 * kMillisecond;
constexpr Nanos kLongestHandshake = 200 * kMicrosecond;

// An epoch never wraps: a thread record that reaches this one is not biased again.
constexpr Epoch kLastEpoch = UINT32_MAX - 1;

// With bias_after=0, the streak after a bias was revoked or refused.
constexpr uint32_t kShortestStreak = 16;

// No bias is granted before this time. Relaxed: a lost update is a handshake that came free.
alignas(kCacheLine) Nanos g_paid_off_at = 0;

bool bias_is_enabled() {
  return shared(g_startup.done).load() && option(Option::bias) != 0 &&
         (option(Option::bias_delay_ms) == 0 ||
          Port::now() - g_startup.at >= option(Option::bias_delay_ms) * kMillisecond) &&
         handshakes_are_cheap();
}

int revocation_signal() {
  const int32_t mode = option(Option::revocation);
  const bool by_signal = mode == kAuto ? !shared(g_startup.preloaded).load()
                                       : static_cast<Revocation>(mode) == Revocation::signal;
  return by_signal ? option(Option::signal) : 0;
}

// Afterwards the owner's record tells the truth about every lock biased in that epoch or before.
// It ends all the owner's biases at once, so handing over a million locks costs few handshakes.
void fence_epoch(ThreadRecord& owner, Epoch epoch, Lock lock) {
  const Nanos start = Port::now();
  cas(owner.token, MarkWord::biased(owner.id, epoch).bits(),
      MarkWord::biased(owner.id, epoch + 1).bits());
  const Epoch current = owner.bias().epoch();
  events::revoke(lock, owner.safepoint.handshake(revocation_signal()));
  for (Epoch fenced = 0; (fenced = shared(owner.fenced).load()) < current;) {
    cas(owner.fenced, fenced, current);  // Passes the handshake's ordering on to later revokers.
  }
  charge_handshake(start);
}

}  // namespace

bool bias_is_allowed() {
  return bias_is_enabled() && Port::now() >= shared(g_paid_off_at).load(kRelaxed);
}

// bias_after=0 promises a bias at a lock's first use, whatever other locks have cost.
bool may_bias(const ThreadRecord& self, MarkWord mark) {
  const bool first_use = mark.thread() == MarkWord::kNobody;
  return self.bias().epoch() < kLastEpoch && (first_use ? bias_is_enabled() : bias_is_allowed());
}

// The time that a handshake takes pays off nothing. Otherwise slow ones would never use the budget
// up, and a busy owner could renew its bias during each of them, for ever.
void charge_handshake(Nanos start) {
  const Nanos took = std::min(Port::now() - start, kBudgetMemory);
  const Nanos from =
      std::max(shared(g_paid_off_at).load(kRelaxed), start - std::min(start, kBudgetMemory));
  shared(g_paid_off_at)
      .store(from + took + kBudgetRatio * std::min(took, kLongestHandshake), kRelaxed);
}

MarkWord new_streak(const ThreadRecord& self, ThreadId thread, MarkWord mark) {
  const auto streak = static_cast<uint32_t>(mw_internal_full_streak(&self, mark.bits()));
  return mark.become(MarkWord::unlocked(thread, streak != 0 ? streak : kShortestStreak));
}

bool revoke(ThreadRecord& self, Lock lock, MarkWord mark) {
  // There is no such thread if an idle lock's bytes came from another process.
  ThreadRecord* owner = g_threads.find(mark.thread());
  MarkWord next = mark;
  uintptr_t recorded = 0;
  if (owner != nullptr && shared(owner->life).load() != 0) {
    if (owner != &self && mark.epoch() >= shared(owner->fenced).load()) {
      fence_epoch(*owner, mark.epoch(), lock);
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
