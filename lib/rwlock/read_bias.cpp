// How a period of read bias begins and ends.
#include "lib/base/shared_memory.hpp"
#include "lib/rwlock/call.hpp"
#include "lib/thread/bias.hpp"

namespace mw {
namespace {

uint32_t g_periods = 0;

}  // namespace

// For a counted reader, so no writer holds the lock.
void RwLock::Call::begin_bias() {
  if (shared(lock_.waiting_writers_).load(kRelaxed) != 0) {
    return;
  }
  const RwWord word = load();
  if (word.phase() == ReadBias::draining) {
    finish_draining(word);  // The writer that began it gave up.
  } else if (word.phase() == ReadBias::off && !word.has(RwWord::kWriterWaits) &&
             bias_is_allowed() && !may_be_shared(&lock_) &&
             change(word, word.in_period(shared(g_periods).fetch_add(1)))) {
    events::bias(&lock_);
  }
}

// If it is not, takes one step towards that. Any thread can take either step.
bool RwLock::Call::is_draining(RwWord word) {
  if (word.phase() == ReadBias::on) {
    if (change(word, word.with_phase(ReadBias::revoking))) {
      const int penalty = shared(lock_.penalty_).load(kRelaxed) + 1;
      shared(lock_.penalty_).store(std::min(penalty, kMaxPenalty), kRelaxed);
    }
  } else if (word.phase() == ReadBias::revoking) {
    const Nanos start = Port::now();
    handshake_with_all();
    update([&](RwWord now) {
      return now.bias() == word.bias() ? now.with_phase(ReadBias::draining) : now;
    });
    events::revoke(&lock_, LockType::rwlock, Handshake::by_fence);
    charge_handshake(start);
  }
  return word.phase() == ReadBias::draining;
}

// Nothing if one of them is halfway through a biased unlock, which will wake nobody. The loads
// acquire the unlocks of those that have left.
std::optional<int32_t> RwLock::Call::published_readers(RwWord word) const {
  int32_t found = 0;
  bool leaving = false;
  for_each_thread([&](const ThreadRecord& thread) {
    const LockRecord& theirs = thread.home(&lock_.word_);
    const uintptr_t object = shared(theirs.object).load();
    if ((object & ~MW_INTERNAL_LEAVING) == lock_.name() &&
        word.honours(shared(theirs.displaced).load())) {
      ++found;
      leaving |= object != lock_.name() && !thread.has_vanished();
    }
  });
  return leaving ? std::nullopt : std::optional(found);
}

// Ends the period unless a published reader remains. `done` also if the word changed meanwhile.
RwLock::Call::Attempt RwLock::Call::finish_draining(RwWord word) {
  const auto published = published_readers(word);
  if (!published) {
    return Attempt::stalled;
  }
  if (*published > 0 && word.readers() + *published > 0) {
    return Attempt::busy;
  }
  change(word, word.unbiased(std::max(word.readers(), 0)));
  return Attempt::done;
}

}  // namespace mw
