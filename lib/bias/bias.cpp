#include "lib/bias/bias.hpp"

#include <utility>

#include "lib/base/address.hpp"
#include "lib/policy/bias.hpp"

namespace mw {
namespace {

// An epoch never wraps: a thread record that reaches this one is not biased again.
constexpr Epoch kLastEpoch = UINT32_MAX - 1;

// Counted outside the locks, whose bytes a program may copy. Locks that share a count only wait
// longer for a bias.
constexpr int kVetoBits = 9;
alignas(kCacheLine) int32_t g_vetoes[1 << kVetoBits];

int32_t& vetoes_on(const void* lock) { return g_vetoes[hash_of_address(lock, kVetoBits)]; }

void withdraw_token(ThreadRecord& owner, Epoch epoch) {
  cas(owner.token, Token(owner.id, epoch).bits(), Token(owner.id, epoch + 1).bits());
}

}  // namespace

// Without a cheap handshake a revocation rests on an assumption, which no new bias should need.
bool may_bias(const ThreadRecord& self, const void* lock, bool first_use) {
  return policy::grants_bias(first_use) && handshakes_are_cheap() &&
         self.bias().epoch() < kLastEpoch && shared(vetoes_on(lock)).load() <= 0;
}

void fence_readers(const void* lock) {
  const Nanos start = rough_now();
  handshake_with_all();
  events::revoke({lock, LockType::rwlock}, Handshake::by_fence);
  policy::note_handshake(start);
}

ThreadRecord* favoured_by(Token token) {
  ThreadRecord* thread = g_threads.find(token.thread());
  return thread != nullptr && shared(thread->life).load() != 0 ? thread : nullptr;
}

bool end_biases(ThreadRecord& owner, Token token, const void* lock, LockType type) {
  const Epoch epoch = token.epoch();
  if (epoch < shared(owner.fenced).load()) {
    return false;
  }
  const Nanos start = rough_now();
  withdraw_token(owner, epoch);
  const Epoch current = owner.bias().epoch();
  events::revoke({lock, type}, owner.safepoint.handshake(policy::revocation_signal()));
  for (Epoch fenced = 0; (fenced = shared(owner.fenced).load()) < current;) {
    cas(owner.fenced, fenced, current);  // Passes the handshake's ordering on to later revokers.
  }
  policy::note_handshake(start);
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
