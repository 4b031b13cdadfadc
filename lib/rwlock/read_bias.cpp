// How a period of read bias begins and ends.
#include <unistd.h>

#include <cstdlib>

#include "lib/base/text_line.hpp"
#include "lib/bias/bias.hpp"
#include "lib/bias/shared_memory.hpp"
#include "lib/rwlock/call.hpp"

namespace mw {
namespace {

uint32_t g_periods = 0;

}  // namespace

// For a counted reader, so no writer holds the lock.
void RwLock::Call::begin_bias() {
  const RwWord word = load();
  if (word.phase() == ReadBias::draining) {
    finish_draining(word);  // The writer that began it gave up.
  } else if (word.phase() != ReadBias::off && all_biases_have_ended()) {
    prepare_scan(word);  // Or a lock that is never written would stay on its slow paths.
  } else if (word.phase() == ReadBias::off && !word.has(RwWord::kWriterWaits) &&
             may_bias(self_.bias(), &lock_, /*first_use=*/false) && !may_be_shared(&lock_) &&
             change(word, word.in_period(shared(g_periods).fetch_add(1)))) {
    store_hint(lock_.biased_at_, lock_.place());
    events::bias(&lock_);
  }
}

// A reader's record names the lock's address, so a lock that is moved leaves its biased holds
// behind. That cannot be told from the copy of an idle lock until such a hold is released.
void RwLock::Call::check_spare_unlock() const {
  if (const uint16_t place = load_hint(lock_.biased_at_); place != 0 && place != lock_.place()) {
    (TextLine() << "markword: a read-write lock was moved while it was read, and may have let a "
                   "writer in; set MARKWORD_BIAS=off for this program")
        .write_to(STDERR_FILENO);
    std::abort();
  }
}

// True if the word shows that a scan would find every published reader. If not, takes one step
// towards that. Any thread can take either step.
bool RwLock::Call::prepare_scan(RwWord word) {
  if (word.phase() == ReadBias::on) {
    if (change(word, word.with_phase(ReadBias::revoking))) {
      store_hint(lock_.penalty_, policy::raised_penalty(load_hint(lock_.penalty_)));
    }
  } else if (word.phase() == ReadBias::revoking) {
    fence_readers(&lock_);
    update([&](RwWord now) {
      return now.bias() == word.bias() ? now.with_phase(ReadBias::draining) : now;
    });
  }
  return word.phase() == ReadBias::draining;
}

// Nothing if one of them is halfway through a biased unlock, which will wake nobody. The loads
// acquire the unlocks of those that have left.
std::optional<int32_t> RwLock::Call::published_readers(RwWord word) const {
  return published_among(Sieve(shared(lock_.enrolled_).load()), word);
}

// It does not touch the lock.
std::optional<int32_t> RwLock::Call::published_among(Sieve enrolled, RwWord word) const {
  int32_t found = 0;
  bool leaving = false;
  enrolled.for_each(g_threads, [&](const ThreadRecord& thread) {
    const LockRecord& theirs = thread.home(&lock_.word_);
    const Note note = read_note(theirs);
    if (note.lock == lock_.name() && word.honours(shared(theirs.displaced).load())) {
      ++found;
      leaving |= note.leaving && !thread.has_vanished();
    }
  });
  return leaving ? std::nullopt : std::optional(found);
}

// Releases the last counted hold, and lets a waiting writer sleep on: a published reader will wake
// it. That reader may have come and gone by the count since it was seen, leaving the word as it
// was. But then it has freed its record, so a second look shows it. False if the word has changed.
bool RwLock::Call::leave_to_published_readers(RwWord word) {
  const Sieve enrolled(shared(lock_.enrolled_).load());
  const RwWord left = word.plus_readers(-1).without(RwWord::kWriterHasLooked);
  if (!mw_internal_cas(&lock_.word_, word.bits(), left.bits())) {
    return false;
  }
  if (published_among(enrolled, word).value_or(0) == 0) {
    futex::wake(futex_word(), 1, RwWord::kWritersSleep);
  }
  return true;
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
