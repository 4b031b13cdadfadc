// Taking and releasing a read-write lock, where that needs no waiting.
#include <cerrno>

#include "futex/spin.hpp"
#include "lib/rwlock/call.hpp"

namespace mw {

int RwLock::Call::count_reader(bool under_writer) {
  for (;;) {
    const RwWord word = load();
    if (!(word.admits_reader(preference_) || overtakes_) ||
        (word.has(RwWord::kWriter) && !under_writer)) {
      return EBUSY;
    }
    if (word.readers() >= RwWord::kMaxReaders) {
      return EAGAIN;
    }
    if (change(word, word.plus_readers(1).without(takes_turns() ? 0 : RwWord::kReadersDue))) {
      return 0;
    }
  }
}

// Not while a writer waits, which would end the streak anyway.
void RwLock::Call::count_towards_bias() {
  if (load_hint(lock_.waiting_writers_) != 0) {
    return;
  }
  const uint32_t reads = load_hint(lock_.reads_in_a_row_);
  const bool earned = lock_.earns_bias(self_, reads);
  store_hint(lock_.reads_in_a_row_, earned ? 0 : reads + 1);
  if (earned) [[unlikely]] {
    begin_bias();
  }
}

int RwLock::Call::read_lock(bool published, const Deadline* deadline) {
  if (!published && load().phase() == ReadBias::on) [[unlikely]] {
    add_to_sieve(lock_.enrolled_, self_.sieve_bits);
    // A record that may have no bias can be shared, by a clone, and must not name the lock at all.
    if (self_.may_use_bias() && lock_.fast_read_lock(&self_, published)) {
      return 0;
    }
  }
  if (published || (is_recorded() && !load().honours(record().displaced))) [[unlikely]] {
    free_record(record());
    update([](RwWord word) { return word; });  // A writer may have gone to sleep over it.
  }
  if (load_hint(self_.lost_race)) [[unlikely]] {
    store_hint(self_.lost_race, false);
    if (deadline != nullptr) {
      keep_away();
    }
  }
  int outcome = count_reader(/*under_writer=*/false);
  if (outcome == EBUSY && deadline != nullptr) [[unlikely]] {
    outcome = is_writer() ? EDEADLK : wait_to_read(*deadline);
  }
  if (outcome == 0) {
    if (is_recorded()) [[unlikely]] {
      ++record().depth;
    }
    store_hint(self_.counted_read, &lock_);
    count_towards_bias();
  }
  return outcome;
}

// `for_others` are the flags that the lock keeps if another writer is waiting too.
RwLock::Call::Attempt RwLock::Call::try_write(uint64_t for_others) {
  for (;;) {
    const RwWord word = load();
    if (word.phase() != ReadBias::off && !prepare_scan(word)) [[unlikely]] {
      continue;
    }
    if (!word.interests_writer()) {
      return Attempt::busy;
    }
    if (word.phase() == ReadBias::draining) [[unlikely]] {
      if (const Attempt attempt = finish_draining(word); attempt != Attempt::done) {
        return attempt;
      }
      continue;
    }
    if (change(word, word.with(RwWord::kWriter).without(RwWord::kReadersDue))) {
      // Counted after the CAS, as writers may have come before it and left the word as it was.
      if (for_others != 0 && shared(lock_.waiting_writers_).load() > 1) {
        shared(lock_.word_).fetch_or(for_others);
      }
      return Attempt::done;
    }
  }
}

int RwLock::Call::write_lock(const Deadline* deadline) {
  if (deadline != nullptr && load().has(RwWord::kReadersDue | RwWord::kWriterDue)) [[unlikely]] {
    let_others_in(*deadline);
  }
  if (try_write(0) != Attempt::done) [[unlikely]] {
    if (deadline == nullptr) {
      return EBUSY;
    }
    if (is_writer()) {
      return EDEADLK;
    }
    if (!wait_to_write(*deadline)) {
      return ETIMEDOUT;
    }
  }
  lock_.note_writer(tid());
  shared(lock_.enrolled_).store(0, kRelaxed);  // Its unlock orders this before the next period.
  return 0;
}

// A hold may be released by any thread, and one is as good as another. If none is counted, the
// caller's stands in another thread's record, and the count goes below zero to cancel that.
// False if it has to nap first.
bool RwLock::Call::release_read() {
  for (;;) {
    const RwWord word = load();
    RwWord next = word.plus_readers(word.readers() > 0 ? -1 : 0);
    if (word.readers() <= 0 && word.phase() == ReadBias::off) [[unlikely]] {
      check_spare_unlock();
    } else if (word.readers() <= 0) [[unlikely]] {
      if (!prepare_scan(word)) {
        continue;
      }
      const auto published = published_readers(word);
      if (!published) {
        return false;
      }
      next = word.readers() + *published > 1 ? word.plus_readers(-1) : word.unbiased(0);
    } else if (word.readers() == 1 && word.phase() == ReadBias::draining &&
               word.has(RwWord::kWriterWaits)) [[unlikely]] {
      if (const auto published = published_readers(word); published == 0) {
        next =
            word.unbiased(0);  // Or the lock would still seem to be read, and admit more readers.
      } else if (published && !word.has(RwWord::kReadersSleep)) {
        if (leave_to_published_readers(word)) {
          return true;
        }
        continue;
      }
    }
    if (change(word, next)) {
      return true;
    }
  }
}

void RwLock::Call::unlock() {
  if (load().has(RwWord::kWriter)) {
    shared(lock_.writer_).store(0, kRelaxed);
    update([&](RwWord word) {
      // Where turns are taken and no reader is next, a waiting writer is awake or is woken now, and
      // will ask again. Until then the lock is back on its fast paths.
      const bool overrules =
          preference_ == Preference::readers || (takes_turns() && word.readers() == 0);
      return word.without(RwWord::kWriter | (overrules ? RwWord::kWriterWaits : 0));
    });
    return;
  }
  if (is_recorded() && record().depth > 0) [[unlikely]] {
    // Nested holds are counted, and go first. This may be a signal handler's, whose thread is
    // halfway through a call that relies on the record.
    --record().depth;
  } else if (is_recorded()) [[unlikely]] {
    // Becomes a counted reader, whose release can wake the writer.
    const uint64_t bias = record().displaced;
    update([=](RwWord word) { return word.plus_readers(word.honours(bias) ? 1 : 0); });
    free_record(record());
  }
  for (Nap nap; !release_read();) {
    nap.take();
  }
}

bool RwLock::Call::is_idle() const {
  const RwWord word = load();
  return word.interests_writer() && shared(lock_.waiting_writers_).load() == 0 &&
         (word.phase() == ReadBias::off || published_readers(word) == 0);
}

[[gnu::flatten]] int RwLock::read_lock(Preference preference, bool published,
                                       const Deadline* deadline) {
  return Call(*this, preference).read_lock(published, deadline);
}

[[gnu::flatten]] int RwLock::write_lock(Preference preference, const Deadline* deadline) {
  return Call(*this, preference).write_lock(deadline);
}

[[gnu::flatten]] int RwLock::unlock(Preference preference) {
  Call(*this, preference).unlock();
  return 0;
}

int RwLock::read_lock_out_of_turn(bool published, const Deadline* deadline) {
  return Call(*this, Preference::turns, /*overtakes=*/true).read_lock(published, deadline);
}

bool RwLock::is_idle() { return Call(*this, Preference::turns).is_idle(); }

// Readers that are counted under a writer are waiters too. Fast paths may run meanwhile.
void RwLock::forget_waiters() {
  shared(waiting_writers_).store(0);
  for (bool done = false; !done;) {
    const RwWord seen = word();
    const RwWord next = seen.without(RwWord::kWriterWaits | RwWord::kWritersSleep |
                                     RwWord::kWriterDue | RwWord::kReadersSleep)
                            .plus_readers(seen.has(RwWord::kWriter) ? -seen.readers() : 0);
    done = cas(word_, seen.bits(), next.bits());
  }
}

}  // namespace mw
