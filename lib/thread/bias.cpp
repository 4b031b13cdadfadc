#include "lib/thread/bias.hpp"

#include <utility>

#include "lib/base/address.hpp"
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

// No bias is granted before this time. Relaxed: a lost update is a handshake that came free.
alignas(kCacheLine) Nanos g_paid_off_at = 0;

// Counted outside the locks, whose bytes a program may copy. Locks that share a count only wait
// longer for a bias.
constexpr int kVetoBits = 9;
alignas(kCacheLine) int32_t g_vetoes[1 << kVetoBits];

int32_t& vetoes_on(const void* lock) { return g_vetoes[hash_of_address(lock, kVetoBits)]; }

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

void withdraw_token(ThreadRecord& owner, Epoch epoch) {
  cas(owner.token, MarkWord::biased(owner.id, epoch).bits(),
      MarkWord::biased(owner.id, epoch + 1).bits());
}

}  // namespace

bool bias_is_allowed() {
  return bias_is_enabled() && Port::now() >= shared(g_paid_off_at).load(kRelaxed);
}

bool may_bias(const ThreadRecord& self, const void* lock, bool first_use) {
  return self.bias().epoch() < kLastEpoch && (first_use ? bias_is_enabled() : bias_is_allowed()) &&
         shared(vetoes_on(lock)).load() <= 0;
}

// The time that a handshake takes pays off nothing, or slow ones would never use the budget up.
void charge_handshake(Nanos start) {
  const Nanos took = std::min(Port::now() - start, kBudgetMemory);
  const Nanos from =
      std::max(shared(g_paid_off_at).load(kRelaxed), start - std::min(start, kBudgetMemory));
  shared(g_paid_off_at)
      .store(from + took + kBudgetRatio * std::min(took, kLongestHandshake), kRelaxed);
}

ThreadRecord* favoured_by(uint64_t token) {
  ThreadRecord* thread = g_threads.find(MarkWord(token).thread());
  return thread != nullptr && shared(thread->life).load() != 0 ? thread : nullptr;
}

bool end_biases(ThreadRecord& owner, uint64_t token, const void* lock, LockType type) {
  const Epoch epoch = MarkWord(token).epoch();
  if (epoch < shared(owner.fenced).load()) {
    return false;
  }
  const Nanos start = Port::now();
  withdraw_token(owner, epoch);
  const Epoch current = owner.bias().epoch();
  events::revoke(lock, type, owner.safepoint.handshake(revocation_signal()));
  for (Epoch fenced = 0; (fenced = shared(owner.fenced).load()) < current;) {
    cas(owner.fenced, fenced, current);  // Passes the handshake's ordering on to later revokers.
  }
  charge_handshake(start);
  return true;
}

void withdraw_all_tokens() {
  for_each_thread([](ThreadRecord& thread) {
    if (const Epoch epoch = thread.bias().epoch();
        shared(thread.life).load() != 0 && epoch < kLastEpoch) {
      withdraw_token(thread, epoch);
    }
  });
}

void BiasVeto::raise() {
  if (!std::exchange(raised_, true)) {
    shared(vetoes_on(lock_)).fetch_add(1);
  }
}

void BiasVeto::withdraw() {
  if (std::exchange(raised_, false)) {
    shared(vetoes_on(lock_)).fetch_sub(1);
  }
}

void forget_bias_vetoes() {
  for (int32_t& vetoes : g_vetoes) {
    if (shared(vetoes).load() != 0) {  // A store would copy the page.
      shared(vetoes).store(0);
    }
  }
}

}  // namespace mw
