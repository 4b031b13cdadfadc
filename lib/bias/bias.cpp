#include "lib/bias/bias.hpp"

#include <utility>

#include "lib/base/address.hpp"
#include "lib/bias/plain_release.hpp"
#include "lib/policy/bias.hpp"

namespace mw {
namespace {

// Passes the last handshake's ordering on to all later revokers.
bool g_all_ended = false;

// Counted outside the locks, whose bytes a program may copy. Locks that share a count only wait
// longer for a bias.
constexpr int kVetoBits = 9;
alignas(kCacheLine) int32_t g_vetoes[1 << kVetoBits];

int32_t& vetoes_on(const void* lock) { return g_vetoes[hash_of_address(lock, kVetoBits)]; }

void withdraw_token(ThreadRecord& owner, Epoch epoch) {
  if (epoch != kFinalEpoch) {
    cas(owner.token, Token(owner.id, epoch).bits(), Token(owner.id, epoch + 1).bits());
  }
}

}  // namespace

bool may_bias(Token token, const void* lock, bool first_use) {
  return !token.is_final() && policy::grants_bias(first_use) && handshakes_are_possible() &&
         shared(vetoes_on(lock)).load() <= 0;
}

// A grant that has passed may_bias() can still come, but with a token that is stale already.
void end_all_biases() {
  if (!all_biases_have_ended()) {
    make_tokens_final();
    ReleasePeriod::forbid_all();
    fence_all_threads_somehow();
    shared(g_all_ended).store(true);
  }
}

bool all_biases_have_ended() { return shared(g_all_ended).load(); }

void fence_everyone() {
  if (!all_biases_have_ended() && !fence_all_threads()) {
    end_all_biases();
  }
}

void fence_readers(const void* lock) {
  if (all_biases_have_ended()) {
    return;
  }
  const Nanos start = rough_now();
  fence_everyone();
  events::revoke({lock, LockType::rwlock}, Handshake::by_fence);
  policy::note_handshake(start);
}

ThreadRecord* favoured_by(Token token) {
  ThreadRecord* thread = g_threads.find(token.thread());
  return thread != nullptr && shared(thread->life).load() != 0 ? thread : nullptr;
}

bool end_biases(ThreadRecord& owner, Token token, const void* lock, LockType type) {
  const Epoch epoch = token.epoch();
  if (epoch < shared(owner.fenced).load() || all_biases_have_ended()) {
    return false;
  }
  const Nanos start = rough_now();
  withdraw_token(owner, epoch);
  const Epoch current = owner.bias().epoch();
  const auto how = owner.safepoint.handshake(policy::revocation_signal());
  if (!how) {
    end_all_biases();
  }
  events::revoke({lock, type}, how.value_or(Handshake::by_fence));
  for (Epoch fenced = 0; (fenced = shared(owner.fenced).load()) < current;) {
    cas(owner.fenced, fenced, current);  // Passes the handshake's ordering on to later revokers.
  }
  policy::note_handshake(start);
  return true;
}

void withdraw_all_tokens() {
  for_each_thread([](ThreadRecord& thread) {
    if (shared(thread.life).load() != 0) {
      withdraw_token(thread, thread.bias().epoch());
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
