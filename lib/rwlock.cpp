// The holds on a lock are its counted readers plus the lock records that name it. Whether a sleeper
// can go on depends on the word alone, so the CAS that releases also decides whom to wake.
#include "lib/rwlock.hpp"

#include <bit>
#include <cerrno>
#include <optional>

#include "futex/spin.hpp"
#include "lib/bias.hpp"
#include "lib/waiting.hpp"

namespace mw {
namespace {

constexpr Nanos kLongestSpin = 32 * kMicrosecond;
constexpr Nanos kFirstDelay = 250;
constexpr Nanos kLongestDelay = 4 * kMicrosecond;

uint32_t g_periods = 0;

}  // namespace

class RwLock::Call {
 public:
  Call(RwLock& lock, Preference preference)
      : lock_(lock), preference_(preference), self_(current_thread()) {}

  int read_lock(bool published, const Deadline* deadline) {
    const RwWord seen = load();
    if (published || (is_recorded() && !seen.honours(record().displaced))) [[unlikely]] {
      shared(record().object).store(0, kRelease);
      update([](RwWord word) { return word; });  // A writer may have gone to sleep over it.
    }
    int outcome = count_reader(seen, /*under_writer=*/false);
    if (outcome == EBUSY && deadline != nullptr) {
      outcome = is_writer() ? EDEADLK : wait_to_read(*deadline);
    }
    if (outcome == 0) {
      consider_bias();
    }
    return outcome;
  }

  int write_lock(const Deadline* deadline) {
    if (try_write(0) != Attempt::done) {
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
    shared(lock_.writer_).store(self_.id, kRelaxed);
    shared(lock_.reads_in_a_row_).store(0, kRelaxed);
    return 0;
  }

  void unlock() {
    if (load().has(RwWord::kWriter)) {
      shared(lock_.writer_).store(MarkWord::kNobody, kRelaxed);
      update([](RwWord word) { return word.without(RwWord::kWriter); });
      return;
    }
    if (is_recorded()) {
      // Becomes a counted reader, whose release can wake the writer.
      const uint64_t bias = record().displaced;
      update([=](RwWord word) { return word.plus_readers(word.honours(bias) ? 1 : 0); });
      shared(record().object).store(0, kRelease);
    }
    for (Nap nap; !release_read();) {
      nap.take();
    }
  }

 private:
  enum class Attempt : uint8_t { done, busy, stalled };

  [[nodiscard]] RwWord load() const { return RwWord(shared(lock_.word_).load()); }
  [[nodiscard]] LockRecord& record() const { return self_.home(&lock_.word_); }
  [[nodiscard]] bool is_recorded() const {
    return shared(record().object).load(kRelaxed) == lock_.name();
  }
  [[nodiscard]] bool is_writer() const { return shared(lock_.writer_).load(kRelaxed) == self_.id; }
  [[nodiscard]] const uint32_t* futex_word() const {
    return reinterpret_cast<const uint32_t*>(&lock_.word_) +
           (std::endian::native == std::endian::big ? 1 : 0);
  }

  // Replaces the word, and wakes whoever can go on. The CAS is the last access.
  bool change(RwWord from, RwWord to) {
    if (!to.has(RwWord::kReadersSleep | RwWord::kWritersSleep)) [[likely]] {
      return mw_internal_swap(&lock_.word_, from.bits(), to.bits());
    }
    const bool readers = !to.has(RwWord::kWriter) && to.admits_reader(preference_);
    const uint64_t due = to.bits() & ((readers ? RwWord::kReadersSleep : 0) |
                                      (to.interests_writer() ? RwWord::kWritersSleep : 0));
    const events::Releasing releasing(due != 0 ? &lock_ : nullptr);
    if (!mw_internal_cas(&lock_.word_, from.bits(), to.without(due).bits())) {
      return false;
    }
    if ((due & RwWord::kReadersSleep) != 0) {
      futex::wake(futex_word(), futex::kEveryone, RwWord::kReadersSleep);
    }
    if ((due & RwWord::kWritersSleep) != 0) {
      futex::wake(futex_word(), 1, RwWord::kWritersSleep);
    }
    if (due != 0) {
      other_cpus_are_active();
      events::unpark(&lock_);
    }
    return true;
  }

  template <class Change>
  void update(Change next) {
    for (RwWord word = load(); !change(word, next(word));) {
      word = load();
    }
  }

  bool sleep(RwWord flagged, uint64_t sleepers, Deadline deadline) {
    events::park(&lock_);
    shared(self_.parked).store(true, kRelaxed);
    const bool in_time = futex::wait(futex_word(), flagged.low_half(), deadline, sleepers);
    shared(self_.parked).store(false, kRelaxed);
    return in_time;
  }

  template <class Try>
  bool spin(Try attempt) {
    if (!may_spin()) {
      return false;
    }
    const int debt = shared(lock_.spin_debt_).load(kRelaxed) % (MarkWord::kMaxSpinDebt + 1);
    bool done = false;
    for (Spinner spinner(kLongestSpin >> debt, kFirstDelay, kLongestDelay);
         !done && spinner.pause();) {
      done = attempt();
    }
    shared(lock_.spin_debt_)
        .store(std::clamp<int>(debt + (done ? -1 : 1), 0, MarkWord::kMaxSpinDebt), kRelaxed);
    return done;
  }

  int count_reader(RwWord word, bool under_writer) {
    for (;; word = load()) {
      if (!word.admits_reader(preference_) || (word.has(RwWord::kWriter) && !under_writer)) {
        return EBUSY;
      }
      if (word.readers() >= RwWord::kMaxReaders) {
        return EAGAIN;
      }
      if (change(word, word.plus_readers(1))) {
        return 0;
      }
    }
  }

  [[gnu::noinline]] int wait_to_read(Deadline deadline) {
    events::Blocked blocked(self_, &lock_, BlockKind::read_lock);
    int outcome = EBUSY;
    if (spin([&] { return (outcome = count_reader(load(), false)) != EBUSY; })) {
      return outcome;
    }
    for (bool in_time = true;;) {
      outcome = outcome == EBUSY ? count_reader(load(), /*under_writer=*/true) : outcome;
      const RwWord word = load();
      const bool counted = outcome == 0;
      if (counted ? !word.has(RwWord::kWriter) : outcome != EBUSY) {
        return outcome;
      }
      if (!in_time) {
        if (!counted || change(word, word.plus_readers(-1))) {
          blocked.ends_with(false);
          return ETIMEDOUT;
        }
      } else if ((counted || !word.admits_reader(preference_)) &&
                 cas(lock_.word_, word.bits(), word.with(RwWord::kReadersSleep).bits())) {
        in_time = sleep(word.with(RwWord::kReadersSleep), RwWord::kReadersSleep, deadline);
      }
    }
  }

  // A hold may be released by any thread, and one is as good as another. If none is counted, the
  // caller's stands in another thread's record, and the count goes below zero to cancel that.
  bool release_read() {
    for (;;) {
      const RwWord word = load();
      RwWord next = word.plus_readers(word.readers() > 0 ? -1 : 0);
      if (word.readers() <= 0 && word.phase() != ReadBias::off) [[unlikely]] {
        if (!is_draining(word)) {
          continue;
        }
        const auto published = published_readers(word);
        if (!published) {
          return false;
        }
        next = word.readers() + *published > 1 ? word.plus_readers(-1) : word.unbiased(0);
      }
      if (change(word, next)) {
        return true;
      }
    }
  }

  // For a counted reader, so no writer holds the lock.
  void consider_bias() {
    const uint32_t reads = shared(lock_.reads_in_a_row_).load(kRelaxed);
    const uint32_t needed =
        shared(self_.bias_after).load(kRelaxed)
        << shared(lock_.penalty_).load(kRelaxed) % (MW_INTERNAL_PENALTY_MAX + 1);
    shared(lock_.reads_in_a_row_).store(reads < needed ? reads + 1 : 0, kRelaxed);
    if (reads < needed || shared(lock_.waiting_writers_).load(kRelaxed) != 0) [[likely]] {
      return;
    }
    const RwWord word = load();
    if (word.phase() == ReadBias::draining) {
      finish_draining(word);  // The writer that began it gave up.
    } else if (word.phase() == ReadBias::off && !word.has(RwWord::kWriterWaits) &&
               bias_is_allowed() && change(word, word.in_period(shared(g_periods).fetch_add(1)))) {
      events::bias(&lock_);
    }
  }

  // If it is not, takes one step towards that. Any thread can take either step.
  bool is_draining(RwWord word) {
    if (word.phase() == ReadBias::on) {
      if (change(word, word.with_phase(ReadBias::revoking))) {
        const int penalty = shared(lock_.penalty_).load(kRelaxed) + 1;
        shared(lock_.penalty_).store(std::min(penalty, MW_INTERNAL_PENALTY_MAX), kRelaxed);
      }
    } else if (word.phase() == ReadBias::revoking) {
      const Nanos start = Port::now();
      if (__libc_single_threaded == 0) {
        handshake_with_all();
      }
      update([&](RwWord now) {
        return now.bias() == word.bias() ? now.with_phase(ReadBias::draining) : now;
      });
      events::revoke(&lock_, Handshake::by_fence);
      charge_handshake(start);
    }
    return word.phase() == ReadBias::draining;
  }

  // Nothing if one of them is halfway through a biased unlock, which will wake nobody. The loads
  // acquire the unlocks of those that have left.
  [[nodiscard]] std::optional<int32_t> published_readers(RwWord word) const {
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
  Attempt finish_draining(RwWord word) {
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

  // `for_others` are the flags that the lock keeps if another writer is waiting too.
  Attempt try_write(uint64_t for_others) {
    for (;;) {
      const RwWord word = load();
      if (word.phase() != ReadBias::off && !is_draining(word)) [[unlikely]] {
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
      RwWord next = word.with(RwWord::kWriter);
      if (waiting_) {
        next = shared(lock_.waiting_writers_).load() > 1 ? next.with(for_others)
                                                         : next.without(RwWord::kWriterWaits);
      }
      if (change(word, next)) {
        return Attempt::done;
      }
    }
  }

  // A wake-up goes to one writer, so one that has slept answers for the others.
  [[gnu::noinline]] bool wait_to_write(Deadline deadline) {
    events::Blocked blocked(self_, &lock_, BlockKind::write_lock);
    const uint64_t waits = preference_ == Preference::readers ? 0 : RwWord::kWriterWaits;
    waiting_ = true;
    shared(lock_.waiting_writers_).fetch_add(1);
    if (waits != 0) {
      shared(lock_.word_).fetch_or(waits);
    }
    bool entered = spin([&] { return try_write(0) == Attempt::done; });
    for (Nap nap; !entered;) {
      // The flag comes before the attempt, so that a published reader which it finds will see it.
      const uint64_t flags = waits | RwWord::kWritersSleep;
      const RwWord flagged = RwWord(shared(lock_.word_).fetch_or(flags)).with(flags);
      const Attempt attempt = try_write(RwWord::kWritersSleep);
      entered = attempt == Attempt::done;
      if (attempt == Attempt::stalled) {
        nap.take();
      }
      if (!entered &&
          (deadline.has_passed() ||
           (attempt == Attempt::busy && !sleep(flagged, RwWord::kWritersSleep, deadline)))) {
        break;
      }
      entered = entered || try_write(RwWord::kWritersSleep) == Attempt::done;
    }
    shared(lock_.waiting_writers_).fetch_sub(1);
    if (!entered) {
      // The other writers ask again for what this takes back.
      update(
          [](RwWord word) { return word.without(RwWord::kWriterWaits | RwWord::kWritersSleep); });
      futex::wake(futex_word(), futex::kEveryone, RwWord::kWritersSleep);
    }
    return blocked.ends_with(entered);
  }

  RwLock& lock_;
  const Preference preference_;
  ThreadRecord& self_;
  bool waiting_ = false;  // It is counted in waiting_writers_.
};

int RwLock::read_lock(Preference preference, bool published, const Deadline* deadline) {
  return Call(*this, preference).read_lock(published, deadline);
}

int RwLock::write_lock(Preference preference, const Deadline* deadline) {
  return Call(*this, preference).write_lock(deadline);
}

int RwLock::unlock(Preference preference) {
  Call(*this, preference).unlock();
  return 0;
}

}  // namespace mw
