// How a mutex's bias is earned, granted and ended.
#include "lib/policy/bias.hpp"
#include "lib/bias/shared_memory.hpp"
#include "lib/mutex/monitor_table.hpp"
#include "lib/mutex/mutex.hpp"

#include "futex/spin.hpp"

namespace mw {
namespace {

// What `bias` holds while it is no token.
struct Streak {
  uint64_t is_token : 1;
  uint64_t is_knock : 1;
  uint64_t thread : 30;
  uint64_t entries : 32;

  static Streak of(const ThreadRecord& thread, uint32_t entries) {
    return {.is_token = 0, .is_knock = 0, .thread = thread.id, .entries = entries};
  }
};

}  // namespace

// One sample stands for all the releases since the thread's last.
bool Mutex::completes_streak(ThreadRecord& self, Token token) {
  self.until_sample = policy::sampling_period();
  const uint64_t bias = shared(bias_).load();
  if (is_token(bias) || bias == kKnock || shared(shared_with_glibc_).load(kRelaxed)) {
    return false;
  }
  const auto streak = std::bit_cast<Streak>(bias);
  const bool first_use = bias == 0;
  const uint32_t needed = policy::streak_for_bias(load_hint(penalty_), first_use);
  const uint32_t entries = streak.thread == self.id ? streak.entries + self.until_sample : 0;
  const bool complete = entries >= needed;
  const Streak next = Streak::of(self, complete ? 0 : entries);
  return cas(bias_, bias, std::bit_cast<uint64_t>(next)) && complete &&
         may_bias(token, this, first_use);
}

// False, with the mutex still held, unless the caller has earned a bias. A mutex that threads wait
// for, or will want back after a condition wait, would soon lose it again.
bool Mutex::release_with_bias(ThreadRecord& self) {
  const Token own = self.bias();
  if (own.is_final()) {
    self.until_sample = ThreadRecord::kNeverSamples;
    return false;
  }
  if (!completes_streak(self, own) || shared(users_).load(kRelaxed) != 0 || may_be_inflated(this) ||
      may_be_shared(this) || shared(self.window).load(kRelaxed) != 0) {
    return false;
  }
  const uint64_t streak = shared(bias_).load();
  const uint64_t token = own.bits() ^ untagged(this);
  if (is_token(streak) || !cas(bias_, streak, token)) {
    return false;  // A spare unlock has let another thread in.
  }
  shared(idle_mark_).store(std::max(idle().count + 2, 2U), kRelaxed);
  if (!change(held(), idle())) {  // A sleeper that missed the token has set `contended` by now.
    cas(bias_, token, streak);
    return false;
  }
  events::bias(this);
  return true;
}

// True once the mutex has no token. False if the token's thread is in its window: until that
// closes, the mutex counts as held, and nobody may sleep on it.
bool Mutex::end_bias(const ThreadRecord& self, BiasVeto& veto) {
  for (uint64_t bias = 0; is_token(bias = shared(bias_).load());) {
    veto.raise();
    const Token token(bias ^ untagged(this));
    if (ThreadRecord* favoured = favoured_by(token)) {
      if (favoured != &self) {
        end_biases(*favoured, token, this, LockType::mutex);
      }
      if (shared(favoured->window).load() == untagged(this) && !favoured->has_gone()) {
        return false;
      }
    }
    // Even if its handshake came free: mutexes that keep changing state defeat branch prediction.
    if (cas(bias_, bias, std::bit_cast<uint64_t>(Streak::of(self, 0))) &&
        token.thread() != self.id) {
      store_hint(penalty_, policy::raised_penalty(load_hint(penalty_)));
    }
  }
  return true;
}

void Mutex::share_with_glibc() {
  shared(shared_with_glibc_).store(true, kRelaxed);  // The next owner sees it.
  ReleasePeriod(this).forbid();
  BiasVeto veto(this);
  for (Nap nap; !end_bias(current_or_stand_in(), veto);) {
    nap.take();
  }
}

}  // namespace mw
